/*
 * Rewrites conditions on true values into ones on their stored forms.
 *
 * A view shows a key's true value, while the index holds its stored form.  So
 * "true_key(pk, item) = x" becomes "pk = shorten(escape(x))".  Escaping keeps
 * equality, prefixes and the order of bytes.  Shortening keeps equality.  It
 * keeps prefixes and order too, against a string that is shorter than the part
 * of the key that it leaves whole.  Each new condition means exactly what the
 * old one did, so whatever is left alone is only slower.
 *
 * In the same way, a condition on an accessor is rewritten to use an index
 * that holds the stored form: see stored_indexes.c.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "core/item/binary.h"
#include "core/item/key.h"
#include "sql/view/key_conditions.h"
#include "sql/view/stored_indexes.h"
#include "sql/view/true_values.h"

/*
 * Even when escaped, a constant of this length ends within the part of a key
 * that shortening leaves whole.
 */
#define SHORT_CONSTANT_BYTES (WHOLE_KEY_MAX_BYTES / 2 - 4)

Node *
without_relabel(Expr *expression)
{
	return (Node *) (IsA(expression, RelabelType) ?
						 ((RelabelType *) expression)->arg :
						 expression);
}

KeyOperand
key_operand_of(PlannerInfo *root, Expr *given)
{
	Node *node = without_relabel(given);
	PGFunction function = function_on_column(node);
	const FuncExpr *call = (FuncExpr *) node;
	KeyOperand operand = {given,
						  .shortened = function == dynamo_true_text_key ||
									   function == dynamo_true_binary_key};

	if (operand.shortened || function == dynamo_unescape)
		operand.stored = linitial(call->args);
	else
		operand.stored = indexed_stored_form(root, node);
	return operand;
}

static Expr *to_stored_form(PlannerInfo *root, KeyOperand operand,
							bool shorten);

/* An ArrayCoerceExpr applies a function to each element. */
static Expr *
to_stored_elements(PlannerInfo *root, Node *array, bool shorten)
{
	CaseTestExpr *element = makeNode(CaseTestExpr);
	ArrayCoerceExpr *mapped = makeNode(ArrayCoerceExpr);

	element->typeId = get_element_type(exprType(array));
	element->typeMod = -1;
	element->collation = exprCollation(array);

	mapped->arg = (Expr *) array;
	mapped->elemexpr = to_stored_form(root, (KeyOperand){(Expr *) element},
									  shorten);
	mapped->resulttype = exprType(array);
	mapped->resulttypmod = -1;
	mapped->resultcollid = element->collation;
	mapped->coerceformat = COERCE_IMPLICIT_CAST;
	mapped->location = -1;
	return IsA(array, Const) ?
			   (Expr *) eval_const_expressions(root, (Node *) mapped) :
			   (Expr *) mapped;
}

static Expr *
to_stored_form(PlannerInfo *root, KeyOperand operand, bool shorten)
{
	Expr *result = operand.stored ? operand.stored : operand.given;

	if (operand.stored == NULL && exprType((Node *) result) == TEXTARRAYOID)
		return to_stored_elements(root, (Node *) result, shorten);
	if (exprType((Node *) result) == NAMEOID)
		result = (Expr *) makeFuncExpr(F_TEXT_NAME, TEXTOID,
									   list_make1(result), C_COLLATION_OID,
									   C_COLLATION_OID, COERCE_IMPLICIT_CAST);
	if (operand.stored == NULL && (exprType((Node *) result) == TEXTOID ||
								   exprType((Node *) result) == JSONBOID))
		result = internal_call("escape", list_make1(result));
	if (shorten && !operand.shortened)
		result = internal_call("shorten", list_make1(result));
	if (IsA(operand.given, Const))
		result = (Expr *) eval_const_expressions(root, (Node *) result);
	return result;
}

static bool
is_short_constant(const Expr *expression)
{
	const Const *constant = (const Const *) expression;

	return IsA(constant, Const) && !constant->constisnull &&
		   constant->constlen == -1 &&
		   bytes_from_datum(constant->constvalue).len <= SHORT_CONSTANT_BYTES;
}

bool
collation_equals_by_bytes(Oid collation)
{
	return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

/* Is this row of pg_database or pg_collation a C locale of the C library? */
static bool
has_c_locale(int cache, Oid oid, AttrNumber provider, AttrNumber locale)
{
	static const char *const names[] = {"C", "POSIX", "C.UTF-8", "C.utf8"};
	HeapTuple row = SearchSysCache1(cache, ObjectIdGetDatum(oid));
	bool found = false;
	bool is_null;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for the locale of object %u", oid);
	if (DatumGetChar(SysCacheGetAttr(cache, row, provider, &is_null)) ==
		COLLPROVIDER_LIBC)
	{
		Datum name = SysCacheGetAttr(cache, row, locale, &is_null);

		for (int i = 0; !is_null && i < (int) lengthof(names); i++)
			found |= pg_strcasecmp(TextDatumGetCString(name), names[i]) == 0;
	}
	ReleaseSysCache(row);
	return found;
}

bool
collation_orders_by_bytes(Oid collation)
{
	if (!OidIsValid(collation) || collation == C_COLLATION_OID)
		return true;
	if (collation == DEFAULT_COLLATION_OID)
		return has_c_locale(DATABASEOID, MyDatabaseId,
							Anum_pg_database_datlocprovider,
							Anum_pg_database_datcollate);
	return has_c_locale(COLLOID, collation, Anum_pg_collation_collprovider,
						Anum_pg_collation_collcollate);
}

int
comparison_strategy(Oid operator)
{
	int strategy = get_op_opfamily_strategy(operator, TEXT_BTREE_FAM_OID);

	return strategy ? strategy :
					  get_op_opfamily_strategy(operator, BYTEA_BTREE_FAM_OID);
}

/*
 * Rewrites both operands, and the operator too if one of them had the type
 * "name".
 */
static void
rewrite_pair(PlannerInfo *root, Oid *operator, Oid collation,
			 ListCell *left_cell, ListCell *right_cell)
{
	int strategy = comparison_strategy(*operator);
	bool equality = strategy == BTEqualStrategyNumber;
	KeyOperand left;
	KeyOperand right;
	bool shortened;

	if (strategy == 0)
		return;
	left = key_operand_of(root, lfirst(left_cell));
	right = key_operand_of(root, lfirst(right_cell));
	shortened = left.shortened || right.shortened;
	if ((left.stored == NULL && right.stored == NULL) ||
		!(equality ? collation_equals_by_bytes(collation) :
					 collation_orders_by_bytes(collation)) ||
		(shortened && !equality && !is_short_constant(left.given) &&
		 !is_short_constant(right.given)))
		return;

	lfirst(left_cell) = to_stored_form(root, left, shortened);
	lfirst(right_cell) = to_stored_form(root, right, shortened);
	if (exprType(lfirst(left_cell)) == TEXTOID)
		*operator= get_opfamily_member(TEXT_BTREE_FAM_OID, TEXTOID, TEXTOID,
									   (int16) strategy);
}

/* Does this function ask only which strings are equal? */
static bool
only_equates(Oid function, Oid left_type, Oid right_type)
{
	switch (function)
	{
		case F_TEXTNE:
		case F_JSONB_EXISTS:
		case F_JSONB_EXISTS_ANY:
		case F_JSONB_EXISTS_ALL:
		case F_JSONB_EQ:
		case F_JSONB_CONTAINS:
		case F_JSONB_CONTAINED:
			return getBaseType(left_type) == left_type &&
				   getBaseType(right_type) == right_type;
		case F_ARRAY_EQ:
		case F_ARRAYCONTAINS:
		case F_ARRAYCONTAINED:
		case F_ARRAYOVERLAP:
			return left_type == TEXTARRAYOID && right_type == TEXTARRAYOID;
		default:
			return false;
	}
}

/*
 * Is this a constant LIKE pattern in which only a % can match any part of an
 * escape?  Such a pattern matches the true and stored forms alike.
 */
static bool
is_plain_pattern(const Expr *expression)
{
	const Const *pattern = (const Const *) expression;

	return IsA(pattern, Const) && !pattern->constisnull &&
		   strpbrk(TextDatumGetCString(pattern->constvalue), "_\001\002") ==
			   NULL;
}

/*
 * Rewrites the operators that GIN indexes and partial indexes' predicates use.
 */
static void
rewrite_accessor_test(PlannerInfo *root, OpExpr *test)
{
	KeyOperand left = {linitial(test->args)};
	KeyOperand right = {lsecond(test->args)};
	bool is_like = (test->opfuncid == F_TEXTLIKE ||
					test->opfuncid == F_TEXTICLIKE) &&
				   is_plain_pattern(right.given);

	if (!is_like &&
		!only_equates(test->opfuncid, exprType((Node *) left.given),
					  exprType((Node *) right.given)))
		return;
	left.stored = indexed_stored_form(root, without_relabel(left.given));
	right.stored = indexed_stored_form(root, without_relabel(right.given));
	if ((left.stored != NULL || right.stored != NULL) &&
		collation_equals_by_bytes(test->inputcollid))
		test->args = list_make2(to_stored_form(root, left, false),
								to_stored_form(root, right, false));
}

static void
rewrite_comparison(PlannerInfo *root, OpExpr *test)
{
	if (list_length(test->args) != 2)
		return;
	rewrite_pair(root, &test->opno, test->inputcollid, list_head(test->args),
				 list_tail(test->args));
	test->opfuncid = get_opcode(test->opno);
	rewrite_accessor_test(root, test);
}

static void
rewrite_null_test(const PlannerInfo *root, NullTest *test)
{
	Expr *stored = indexed_stored_form(root, without_relabel(test->arg));

	if (stored != NULL)
		test->arg = stored;
}

static void
rewrite_row_comparison(PlannerInfo *root, RowCompareExpr *test)
{
	for (int i = 0; i < list_length(test->opnos); i++)
		rewrite_pair(root, &lfirst_oid(list_nth_cell(test->opnos, i)),
					 list_nth_oid(test->inputcollids, i),
					 list_nth_cell(test->largs, i),
					 list_nth_cell(test->rargs, i));
}

/* Rewrites IN and = ANY. */
static void
rewrite_membership(PlannerInfo *root, ScalarArrayOpExpr *test)
{
	KeyOperand key = key_operand_of(root, linitial(test->args));
	Node *array = lsecond(test->args);

	if (key.stored == NULL ||
		get_element_type(exprType(array)) != exprType((Node *) key.stored) ||
		comparison_strategy(test->opno) != BTEqualStrategyNumber ||
		!collation_equals_by_bytes(test->inputcollid))
		return;
	test->args = list_make2(key.stored,
							to_stored_elements(root, array, key.shortened));
}

/*
 * Returns the start of a LIKE pattern, up to its first wildcard, and leaves
 * the rest in *pattern.
 */
static Str
take_literal_prefix(Str *pattern)
{
	char *prefix = palloc(pattern->len);
	int length = 0;
	int i = 0;

	while (i < pattern->len && pattern->data[i] != '%' &&
		   pattern->data[i] != '_')
	{
		if (pattern->data[i] == '\\' && i + 1 == pattern->len)
			break;
		i += pattern->data[i] == '\\';
		prefix[length++] = pattern->data[i++];
	}
	*pattern = (Str){pattern->data + i, pattern->len - i};
	return (Str){prefix, length};
}

/*
 * Rewrites LIKE and starts_with().  If a pattern asks for more than a prefix,
 * the original test is kept as well.
 */
static Expr *
rewrite_prefix_test(PlannerInfo *root, Expr *test, Oid function,
					const List *arguments, Oid collation)
{
	KeyOperand key;
	Str prefix;
	Str rest = STR("%");
	Expr *constant;
	Expr *result;

	if ((function != F_TEXTLIKE && function != F_STARTS_WITH) ||
		!is_short_constant(lsecond(arguments)) ||
		!collation_equals_by_bytes(collation))
		return test;
	key = key_operand_of(root, linitial(arguments));
	prefix = bytes_from_datum(lsecond_node(Const, arguments)->constvalue);
	if (function == F_TEXTLIKE)
	{
		rest = prefix;
		prefix = take_literal_prefix(&rest);
	}
	if (key.stored == NULL || prefix.len == 0)
		return test;

	constant = (Expr *) makeConst(TEXTOID, -1, collation, -1,
								  bytes_to_datum(prefix), false, false);
	result = (Expr *)
		makeFuncExpr(F_STARTS_WITH, BOOLOID,
					 list_make2(key.stored,
								to_stored_form(root, (KeyOperand){constant},
											   false)),
					 InvalidOid, collation, COERCE_EXPLICIT_CALL);
	return str_is(rest, "%") ? result :
							   make_andclause(list_make2(result, test));
}

static Expr *
rewrite_condition(PlannerInfo *root, Expr *condition)
{
	OpExpr *test = (OpExpr *) condition;
	FuncExpr *call = (FuncExpr *) condition;
	BoolExpr *logic = (BoolExpr *) condition;
	ListCell *cell;

	check_stack_depth();
	if (is_andclause(condition))
		logic->args = key_conditions_rewrite(root, logic->args);
	else if (is_orclause(condition))
	{
		foreach(cell, logic->args)
			lfirst(cell) = rewrite_condition(root, lfirst(cell));
	}
	else if (IsA(condition, OpExpr))
	{
		rewrite_comparison(root, test);
		return rewrite_prefix_test(root, condition, test->opfuncid, test->args,
								   test->inputcollid);
	}
	else if (IsA(condition, FuncExpr))
		return rewrite_prefix_test(root, condition, call->funcid, call->args,
								   call->inputcollid);
	else if (IsA(condition, ScalarArrayOpExpr))
		rewrite_membership(root, (ScalarArrayOpExpr *) condition);
	else if (IsA(condition, RowCompareExpr))
		rewrite_row_comparison(root, (RowCompareExpr *) condition);
	else if (IsA(condition, NullTest))
		rewrite_null_test(root, (NullTest *) condition);
	return condition;
}

/*
 * A query is rewritten once for each DynamoDB table in it, so this takes care
 * to add no condition twice.
 */
List *
key_conditions_rewrite(PlannerInfo *root, const List *conjuncts)
{
	List *result = NIL;
	const ListCell *cell;

	foreach(cell, conjuncts)
	{
		Expr *rewritten = rewrite_condition(root, lfirst(cell));
		const BoolExpr *both = (BoolExpr *) rewritten;

		if (rewritten != lfirst(cell) && is_andclause(rewritten))
			result = lappend(list_append_unique(result, linitial(both->args)),
							 lsecond(both->args));
		else
			result = lappend(result, rewritten);
	}
	return result;
}
