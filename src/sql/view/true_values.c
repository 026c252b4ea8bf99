/*
 * The SQL functions that lead from a stored string or key to the true one.
 *
 * A view shows its keys through these, and key_conditions.c turns comparisons
 * of them back into comparisons of the key columns.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/backend_status.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "core/item/binary.h"
#include "core/item/escape.h"
#include "core/item/key.h"
#include "core/item/part.h"
#include "core/request/arguments.h"
#include "core/util/exception.h"
#include "core/util/role.h"
#include "features/auth/row_policies.h"
#include "sql/view/true_values.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD" /* U+FFFD */

PG_FUNCTION_INFO_V1(dynamo_escape);
PG_FUNCTION_INFO_V1(dynamo_escape_jsonb);
PG_FUNCTION_INFO_V1(dynamo_unescape);
PG_FUNCTION_INFO_V1(dynamo_true_text_key);
PG_FUNCTION_INFO_V1(dynamo_true_binary_key);

/*
 * May a string that holds U+0000 be returned escaped, instead of raising an
 * error?  An estimate need not be exact, and one item must not stop ANALYZE.
 * Nor may it stop a restore: the indexes and generated columns in a dump of
 * stored format 1 name these accessors, and held the stored form.  A restore
 * is recognized by settings that an index build keeps, in its parallel workers
 * too.
 */
static bool
may_keep_escaped(void)
{
	if (MyBEEntry != NULL &&
		MyBEEntry->st_progress_command == PROGRESS_COMMAND_ANALYZE)
		return true;
	return !check_function_bodies && !row_security &&
		   superuser_arg(GetSessionUserId());
}

/*
 * Replaces each U+0000 with U+FFFD, for a row policy.  A policy sees every
 * tenant's items, so an error would let one tenant stop the others' reads.
 * Unlike the escaped form, this changes no other character.
 */
static Str
with_replacement_characters(Str original)
{
	StringInfoData result;

	initStringInfo(&result);
	for (int i = 0; i < original.len; i++)
	{
		if (original.data[i] == '\0')
			appendStringInfoString(&result, REPLACEMENT_CHARACTER);
		else
			appendStringInfoChar(&result, original.data[i]);
	}
	return (Str){result.data, result.len};
}

Str
true_string(FunctionCallInfo fcinfo, Str stored)
{
	Str original;

	if (memchr(stored.data, ESCAPE_BYTE, stored.len) == NULL)
		return stored;
	escape_check(stored);
	original = escape_decode(stored);
	if (memchr(original.data, '\0', original.len) == NULL)
		return original;
	if (row_policy_is_caller(fcinfo->flinfo))
		return with_replacement_characters(original);
	if (may_keep_escaped())
		return stored;
	ereport(ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
			errmsg("a string in an item holds U+0000, which text cannot"),
			errhint("Read it in its escaped form, with dynamo_stored_text(), "
					"or a view's column that has \"escaped\": true."));
}

Datum
dynamo_escape(PG_FUNCTION_ARGS)
{
	return bytes_to_datum(escape_encode(bytes_argument(fcinfo, 0)));
}

/* Escapes both names and strings, as dynamo_stored_jsonb() has them. */
Datum
dynamo_escape_jsonb(PG_FUNCTION_ARGS)
{
	JsonbIterator *iterator = JsonbIteratorInit(&PG_GETARG_JSONB_P(0)->root);
	JsonbParseState *state = NULL;
	JsonbValue *result = NULL;
	JsonbIteratorToken token;
	JsonbValue value;

	while ((token = JsonbIteratorNext(&iterator, &value, false)) != WJB_DONE)
	{
		bool is_scalar = token == WJB_KEY || token == WJB_VALUE ||
						 token == WJB_ELEM;
		bool wraps_scalar = token == WJB_BEGIN_ARRAY &&
							value.val.array.rawScalar;

		if (is_scalar && value.type == jbvString)
		{
			Str stored = escape_encode(
				(Str){value.val.string.val, value.val.string.len});

			value.val.string.val = unconstify(char *, stored.data);
			value.val.string.len = stored.len;
		}
		result = pushJsonbValue(&state, token,
								is_scalar || wraps_scalar ? &value : NULL);
	}
	PG_RETURN_JSONB_P(JsonbValueToJsonb(result));
}

Datum
dynamo_unescape(PG_FUNCTION_ARGS)
{
	return bytes_to_datum(true_string(fcinfo, bytes_argument(fcinfo, 0)));
}

/*
 * A shortened key is the digest of just one value, so the item shows which
 * attribute it stands for, and no table's definition is needed.
 */
static Str
whole_key(FunctionCallInfo fcinfo, ValueType type)
{
	Str column = bytes_argument(fcinfo, 0);
	const JsonbContainer *members;
	ContainerCursor values;

	if (column.len <= WHOLE_KEY_MAX_BYTES)
		return column;

	members = part_item_members(PG_GETARG_DATUM(1));
	values = container_values(members);
	for (uint32 i = 0; i < JsonContainerSize(members); i++)
	{
		Part part;
		Str key;

		/* Neither escaping nor base64 more than doubles a key's length. */
		part_from_entry(container_next(&values), &part);
		if (part.type != type ||
			part.content.bytes.len > 2 * PARTITION_KEY_MAX_BYTES)
			continue;
		key = type == VALUE_B ? binary_from_base64(part.content.bytes) :
								part.content.bytes;
		if (str_equal(bytes_from_datum(key_shorten(type, key)), column))
			return key;
	}
	validation_error("The item does not have this partition key");
}

Datum
dynamo_true_text_key(PG_FUNCTION_ARGS)
{
	return bytes_to_datum(true_string(fcinfo, whole_key(fcinfo, VALUE_S)));
}

Datum
dynamo_true_binary_key(PG_FUNCTION_ARGS)
{
	return bytes_to_datum(whole_key(fcinfo, VALUE_B));
}

PGFunction
function_called(const Node *node)
{
	const FuncExpr *call = (const FuncExpr *) node;
	FmgrInfo function;

	if (!IsA(node, FuncExpr) || call->funcid < FirstNormalObjectId)
		return NULL;
	fmgr_info(call->funcid, &function);
	return function.fn_addr;
}

PGFunction
function_on_column(const Node *node)
{
	const FuncExpr *call = (const FuncExpr *) node;

	if (!IsA(node, FuncExpr) || call->args == NIL ||
		!IsA(linitial(call->args), Var))
		return NULL;
	return function_called(node);
}

/*
 * None of the functions that are looked up here has more than two arguments.
 */
static Oid
find_function(Oid schema, const char *name, const List *arguments)
{
	Oid types[] = {exprType(linitial(arguments)), exprType(llast(arguments))};
	Oid function =
		GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
						CStringGetDatum(name),
						PointerGetDatum(
							buildoidvector(types, list_length(arguments))),
						ObjectIdGetDatum(schema));

	if (!OidIsValid(function))
		elog(ERROR, "function %s is missing from the extension", name);
	return function;
}

Expr *
internal_call(const char *name, List *arguments)
{
	Oid collation = exprCollation(linitial(arguments));

	return (Expr *)
		makeFuncExpr(find_function(get_namespace_oid(INTERNAL_SCHEMA, false),
								   name, arguments),
					 exprType(linitial(arguments)), arguments, collation,
					 collation, COERCE_EXPLICIT_CALL);
}

Expr *
accessor_renamed(const FuncExpr *call, const char *name)
{
	FuncExpr *renamed = makeNode(FuncExpr);

	*renamed = *call;
	renamed->funcid = find_function(get_func_namespace(call->funcid), name,
									call->args);
	return (Expr *) renamed;
}
