/*
 * The SQL functions that give the value at a document path as a SQL type.
 *
 * Each returns NULL for a value that is missing or of another type, and raises
 * an error for a bad path or for JSON that is no typed item.  Those that give
 * a string's true value also raise an error for U+0000, since neither NULL nor
 * any text would be the right answer.  In a row policy they give U+FFFD for
 * it.
 *
 * The C functions dynamo_text(), dynamo_text_array() and dynamo_jsonb() leave
 * strings as they are stored, and are dynamo_stored_text() and so on in SQL.
 * Users' indexes hold their results, which therefore must never change.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "nodes/primnodes.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/expr/path_syntax.h"
#include "core/item/binary.h"
#include "core/item/key.h"
#include "core/item/moment.h"
#include "core/item/number.h"
#include "core/item/part.h"
#include "core/item/plain.h"
#include "core/request/arguments.h"
#include "core/util/compat.h"
#include "sql/view/true_values.h"

PG_FUNCTION_INFO_V1(dynamo_text);
PG_FUNCTION_INFO_V1(dynamo_numeric);
PG_FUNCTION_INFO_V1(dynamo_bigint);
PG_FUNCTION_INFO_V1(dynamo_boolean);
PG_FUNCTION_INFO_V1(dynamo_bytea);
PG_FUNCTION_INFO_V1(dynamo_timestamp);
PG_FUNCTION_INFO_V1(dynamo_text_array);
PG_FUNCTION_INFO_V1(dynamo_numeric_array);
PG_FUNCTION_INFO_V1(dynamo_boolean_array);
PG_FUNCTION_INFO_V1(dynamo_bytea_array);
PG_FUNCTION_INFO_V1(dynamo_jsonb);
PG_FUNCTION_INFO_V1(dynamo_type);
PG_FUNCTION_INFO_V1(dynamo_true_text);
PG_FUNCTION_INFO_V1(dynamo_true_text_array);
PG_FUNCTION_INFO_V1(dynamo_true_jsonb);

/* Makes the SQL value of a string, a number or a binary value. */
typedef Datum (*ScalarMaker)(FunctionCallInfo fcinfo, ValueType type,
							 Str text);

/* Caches the last path that one call site parsed. */
typedef struct PathCache
{
	MemoryContext memory;
	Str text;
	const Path *path; /* NULL if parsing failed */
	bool is_constant;
} PathCache;

/*
 * get_fn_expr_arg_stable() would not do, because a PL/pgSQL variable passes
 * that test.
 */
static bool
path_is_constant(const FmgrInfo *function)
{
	const Node *call = function->fn_expr;

	return call != NULL && IsA(call, FuncExpr) &&
		   IsA(lsecond(((const FuncExpr *) call)->args), Const);
}

static const Path *
cache_path(FmgrInfo *function, Str text)
{
	PathCache *cache = function->fn_extra;
	MemoryContext outer;

	if (cache == NULL)
	{
		cache = MemoryContextAlloc(function->fn_mcxt, sizeof(PathCache));
		cache->memory = AllocSetContextCreate(function->fn_mcxt, "dynamo path",
											  ALLOCSET_SMALL_SIZES);
		cache->is_constant = path_is_constant(function);
		function->fn_extra = cache;
	}
	cache->path = NULL;
	MemoryContextReset(cache->memory);

	outer = MemoryContextSwitchTo(cache->memory);
	cache->text = str_copy(text);
	cache->path = path_parse(cache->text);
	MemoryContextSwitchTo(outer);
	return cache->path;
}

static inline const Path *
path_argument(FunctionCallInfo fcinfo)
{
	const PathCache *cache = fcinfo->flinfo->fn_extra;

	if (cache != NULL && cache->path != NULL &&
		(cache->is_constant ||
		 str_equal(cache->text, bytes_argument(fcinfo, 1))))
		return cache->path;
	return cache_path(fcinfo->flinfo, bytes_argument(fcinfo, 1));
}

static bool
find_part(FunctionCallInfo fcinfo, Part *part)
{
	const Path *path = path_argument(fcinfo);
	bool found = part_of_item(PG_GETARG_DATUM(0), path_attribute(path), part);

	for (int i = 1; found && i < path->length; i++)
		found = step_is_index(path->steps[i]) ?
					part_enter_element(part, path->steps[i].index) :
					part_enter_member(part, path->steps[i].name);
	return found;
}

static Datum
scalar_datum(FunctionCallInfo fcinfo, ValueType type, Str text)
{
	if (type == VALUE_N)
		return NumericGetDatum(number_parse_numeric(text));
	return bytes_to_datum(type == VALUE_B ? binary_from_base64(text) : text);
}

static Datum
true_text_datum(FunctionCallInfo fcinfo, ValueType type, Str text)
{
	return bytes_to_datum(true_string(fcinfo, text));
}

static inline Datum
get_scalar(FunctionCallInfo fcinfo, ValueType type, ScalarMaker make)
{
	Part part;

	if (!find_part(fcinfo, &part) || part.type != type)
		PG_RETURN_NULL();
	return make(fcinfo, type, part.content.bytes);
}

Datum
dynamo_text(PG_FUNCTION_ARGS)
{
	return get_scalar(fcinfo, VALUE_S, scalar_datum);
}

Datum
dynamo_true_text(PG_FUNCTION_ARGS)
{
	return get_scalar(fcinfo, VALUE_S, true_text_datum);
}

Datum
dynamo_numeric(PG_FUNCTION_ARGS)
{
	return get_scalar(fcinfo, VALUE_N, scalar_datum);
}

Datum
dynamo_bytea(PG_FUNCTION_ARGS)
{
	return get_scalar(fcinfo, VALUE_B, scalar_datum);
}

Datum
dynamo_bigint(PG_FUNCTION_ARGS)
{
	Part part;
	Str number;
	int64 integer;

	if (!find_part(fcinfo, &part) || part.type != VALUE_N)
		PG_RETURN_NULL();
	number = number_parse(part.content.bytes);
	if (memchr(number.data, '.', number.len) != NULL ||
		!number_scale_to_int64(number, 0, &integer))
		PG_RETURN_NULL();
	PG_RETURN_INT64(integer);
}

Datum
dynamo_boolean(PG_FUNCTION_ARGS)
{
	Part part;

	if (!find_part(fcinfo, &part) || part.type != VALUE_BOOL)
		PG_RETURN_NULL();
	PG_RETURN_BOOL(JBE_ISBOOL_TRUE(part.content.header));
}

Datum
dynamo_timestamp(PG_FUNCTION_ARGS)
{
	int unit = moment_epoch_unit(bytes_argument(fcinfo, 2));
	Part part;
	TimestampTz moment;

	if (!find_part(fcinfo, &part))
		PG_RETURN_NULL();
	if (part.type == VALUE_S && moment_from_iso(part.content.bytes, &moment))
		PG_RETURN_TIMESTAMPTZ(moment);
	if (part.type == VALUE_N &&
		moment_from_epoch(number_parse(part.content.bytes), unit, &moment))
		PG_RETURN_TIMESTAMPTZ(moment);
	PG_RETURN_NULL();
}

/* An element of another type is NULL, so that the rest keep their places. */
static Datum
array_of(FunctionCallInfo fcinfo, const Value *value, ValueType type,
		 ScalarMaker make)
{
	Oid element_type = type == VALUE_BOOL ? BOOLOID : key_column_type(type);
	Datum *datums = palloc0(value->count * sizeof(Datum));
	bool *nulls = palloc0(value->count * sizeof(bool));
	int dimension = value->count;
	int lower_bound = 1;
	int16 length;
	bool by_value;
	char alignment;

	for (int i = 0; i < value->count; i++)
	{
		if (value->type != VALUE_L)
			datums[i] = make(fcinfo, type, value->members[i]);
		else if (value->elements[i]->type != type)
			nulls[i] = true;
		else if (type == VALUE_BOOL)
			datums[i] = BoolGetDatum(value->elements[i]->boolean);
		else
			datums[i] = make(fcinfo, type, value->elements[i]->text);
	}
	get_typlenbyvalalign(element_type, &length, &by_value, &alignment);
	return PointerGetDatum(construct_md_array(datums, nulls, 1, &dimension,
											  &lower_bound, element_type,
											  length, by_value, alignment));
}

static Datum
get_array(FunctionCallInfo fcinfo, ValueType type, ScalarMaker make)
{
	Part part;

	if (!find_part(fcinfo, &part))
		PG_RETURN_NULL();
	if (part.type == VALUE_L ||
		(type_is_set(part.type) && set_member_type(part.type) == type))
		return array_of(fcinfo, part_value(&part), type, make);
	PG_RETURN_NULL();
}

Datum
dynamo_text_array(PG_FUNCTION_ARGS)
{
	return get_array(fcinfo, VALUE_S, scalar_datum);
}

Datum
dynamo_true_text_array(PG_FUNCTION_ARGS)
{
	return get_array(fcinfo, VALUE_S, true_text_datum);
}

Datum
dynamo_numeric_array(PG_FUNCTION_ARGS)
{
	return get_array(fcinfo, VALUE_N, scalar_datum);
}

Datum
dynamo_boolean_array(PG_FUNCTION_ARGS)
{
	return get_array(fcinfo, VALUE_BOOL, scalar_datum);
}

Datum
dynamo_bytea_array(PG_FUNCTION_ARGS)
{
	return get_array(fcinfo, VALUE_B, scalar_datum);
}

static void
unescape_strings(FunctionCallInfo fcinfo, Json *json)
{
	check_stack_depth();
	if (json->kind == JSON_STRING)
		json->text = true_string(fcinfo, json->text);
	for (int i = 0; json->kind == JSON_ARRAY && i < json->count; i++)
		unescape_strings(fcinfo, json->elements[i]);
	for (int i = 0; json->kind == JSON_OBJECT && i < json->count; i++)
	{
		json->members[i].name = true_string(fcinfo, json->members[i].name);
		unescape_strings(fcinfo, json->members[i].value);
	}
}

static Datum
get_jsonb(FunctionCallInfo fcinfo, bool unescape)
{
	Json *array = json_new(JSON_ARRAY);
	Part part;

	if (!find_part(fcinfo, &part))
		PG_RETURN_NULL();

	/* A scalar cannot be packed on its own. */
	json_append(array, plain_from_value(part_value(&part)));
	if (unescape)
		unescape_strings(fcinfo, array);
	PG_RETURN_JSONB_P(JsonbValueToJsonb(
		getIthJsonbValueFromContainer(&json_to_jsonb(array)->root, 0)));
}

Datum
dynamo_jsonb(PG_FUNCTION_ARGS)
{
	return get_jsonb(fcinfo, false);
}

Datum
dynamo_true_jsonb(PG_FUNCTION_ARGS)
{
	return get_jsonb(fcinfo, true);
}

Datum
dynamo_type(PG_FUNCTION_ARGS)
{
	Part part;

	if (!find_part(fcinfo, &part))
		PG_RETURN_NULL();
	return bytes_to_datum(value_type_name(part.type));
}
