/*
 * Lets conditions on a view's keys use the table's primary key.
 *
 * A view shows a key's true value, while the index holds its stored form.  So
 * "true_key(pk, item) = x" becomes "pk = shorten(escape(x))".  Escaping keeps
 * equality, prefixes and the order of bytes.  Shortening keeps equality, and
 * the rest against a string that is shorter than the part which it leaves.
 * Each new condition means exactly what the old one did, so whatever is left
 * alone is only slower.
 *
 * In the same way, a condition on an accessor is led to an index that holds
 * the stored form: see stored_indexes.c.
 *
 * A join may be better run the other way, through an index on x.  So where
 * there is one, "x = ANY (ARRAY[true_key(pk, item)])" is added.  In that form
 * the planner uses it only for an index or as a filter, and we can tell it
 * that the condition removes no further rows.
 *
 * This runs when the planner first asks about one of our tables, or another
 * that has an index on the stored form.  Views and subqueries have been pulled
 * up by then, and no condition has been handed to a relation yet, so pruning,
 * joins and estimates all see the key columns.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "parser/parse_clause.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/role.h"
#include "item/binary.h"
#include "item/key.h"
#include "sql/key_planner.h"
#include "sql/stored_indexes.h"
#include "sql/true_values.h"

/* Even when escaped, this ends within the part that shortening leaves. */
#define SHORT_CONSTANT_BYTES (WHOLE_KEY_MAX_BYTES / 2 - 4)

/* Marks a condition that repeats another.  No parsed one has this location. */
#define REPEATED_LOCATION (-2)

/* One side of a comparison. */
typedef struct Operand
{
	Expr *given;
	Expr *stored; /* its escaped form, if a row has that; otherwise NULL */
	bool shortened;
} Operand;

static get_relation_info_hook_type next_relation_info;
static set_rel_pathlist_hook_type next_relation_paths;

static Node *
without_relabel(Expr *expression)
{
	return (Node *) (IsA(expression, RelabelType) ?
						 ((RelabelType *) expression)->arg :
						 expression);
}

static Operand
operand_of(PlannerInfo *root, Expr *given)
{
	Node *node = without_relabel(given);
	PGFunction function = function_on_column(node);
	const FuncExpr *call = (FuncExpr *) node;
	Operand operand = {given, .shortened = function == dynamo_true_text_key ||
										   function == dynamo_true_binary_key};

	if (operand.shortened || function == dynamo_unescape)
		operand.stored = linitial(call->args);
	else
		operand.stored = indexed_stored_form(root, node);
	return operand;
}

static Expr *to_stored_form(PlannerInfo *root, Operand operand, bool shorten);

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
	mapped->elemexpr = to_stored_form(root, (Operand){(Expr *) element},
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
to_stored_form(PlannerInfo *root, Operand operand, bool shorten)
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

static bool
equals_by_bytes(Oid collation)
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

/* In a locale such as en_US, escaping can change the order of two strings. */
static bool
orders_by_bytes(Oid collation)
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

/* 0 if the operator is none of the usual comparisons of text or bytea. */
static int
strategy_of(Oid operator)
{
	int strategy = get_op_opfamily_strategy(operator, TEXT_BTREE_FAM_OID);

	return strategy ? strategy :
					  get_op_opfamily_strategy(operator, BYTEA_BTREE_FAM_OID);
}

/* Changes the operands, and the operator if one of them was a name. */
static void
rewrite_pair(PlannerInfo *root, Oid *operator, Oid collation,
			 ListCell *left_cell, ListCell *right_cell)
{
	int strategy = strategy_of(*operator);
	bool equality = strategy == BTEqualStrategyNumber;
	Operand left;
	Operand right;
	bool shortened;

	if (strategy == 0)
		return;
	left = operand_of(root, lfirst(left_cell));
	right = operand_of(root, lfirst(right_cell));
	shortened = left.shortened || right.shortened;
	if ((left.stored == NULL && right.stored == NULL) ||
		!(equality ? equals_by_bytes(collation) :
					 orders_by_bytes(collation)) ||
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

/* Only a % can match any part of an escape, so both forms match alike. */
static bool
is_plain_pattern(const Expr *expression)
{
	const Const *pattern = (const Const *) expression;

	return IsA(pattern, Const) && !pattern->constisnull &&
		   strpbrk(TextDatumGetCString(pattern->constvalue), "_\001\002") ==
			   NULL;
}

/* For the operators that GIN indexes and partial indexes' predicates have. */
static void
rewrite_accessor_test(PlannerInfo *root, OpExpr *test)
{
	Operand left = {linitial(test->args)};
	Operand right = {lsecond(test->args)};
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
		equals_by_bytes(test->inputcollid))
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

/* For IN and = ANY. */
static void
rewrite_membership(PlannerInfo *root, ScalarArrayOpExpr *test)
{
	Operand key = operand_of(root, linitial(test->args));
	Node *array = lsecond(test->args);

	if (key.stored == NULL ||
		get_element_type(exprType(array)) != exprType((Node *) key.stored) ||
		strategy_of(test->opno) != BTEqualStrategyNumber ||
		!equals_by_bytes(test->inputcollid))
		return;
	test->args = list_make2(key.stored,
							to_stored_elements(root, array, key.shortened));
}

/* The start of a LIKE pattern that has no wildcard.  Leaves the rest. */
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

/* For LIKE and starts_with().  A pattern that asks for more is tested too. */
static Expr *
rewrite_prefix_test(PlannerInfo *root, Expr *test, Oid function,
					const List *arguments, Oid collation)
{
	Operand key;
	Str prefix;
	Str rest = STR("%");
	Expr *constant;
	Expr *result;

	if ((function != F_TEXTLIKE && function != F_STARTS_WITH) ||
		!is_short_constant(lsecond(arguments)) || !equals_by_bytes(collation))
		return test;
	key = operand_of(root, linitial(arguments));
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
								to_stored_form(root, (Operand){constant},
											   false)),
					 InvalidOid, collation, COERCE_EXPLICIT_CALL);
	return str_is(rest, "%") ? result :
							   make_andclause(list_make2(result, test));
}

static List *rewrite_conjuncts(PlannerInfo *root, const List *conjuncts);

static Expr *
rewrite_condition(PlannerInfo *root, Expr *condition)
{
	OpExpr *test = (OpExpr *) condition;
	FuncExpr *call = (FuncExpr *) condition;
	BoolExpr *logic = (BoolExpr *) condition;
	ListCell *cell;

	check_stack_depth();
	if (is_andclause(condition))
		logic->args = rewrite_conjuncts(root, logic->args);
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

/* A query is rewritten once for each of our tables, so nothing is added twice.
 */
static List *
rewrite_conjuncts(PlannerInfo *root, const List *conjuncts)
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

/* Is this a column or an expression that an index of its table holds? */
static bool
is_indexed(PlannerInfo *root, Node *operand)
{
	const List *columns = pull_var_clause(operand, PVC_INCLUDE_PLACEHOLDERS);
	const Var *column = columns != NIL ? linitial(columns) : NULL;
	bool found = false;
	ListCell *cell;

	if (column == NULL || !IsA(column, Var) || contain_subplans(operand))
		return false;

	/* An index's expressions take their table to be the first. */
	operand = copyObjectImpl(operand);
	ChangeVarNodes(operand, column->varno, 1, 0);
	foreach(cell, open_indexes(root, column->varno))
	{
		Relation index = lfirst(cell);

		for (int i = 0; i < index->rd_index->indnkeyatts; i++)
			found |= IsA(operand, Var) &&
					 index->rd_index->indkey.values[i] == column->varattno;
		found |= list_member(RelationGetIndexExpressions(index), operand);
		index_close(index, AccessShareLock);
	}
	return found;
}

/* The condition that lets a key look up the other side of a join, or NULL. */
static Expr *
reverse_lookup(PlannerInfo *root, const OpExpr *test)
{
	Operand left;
	Operand right;
	Expr *key;
	Expr *other;
	ArrayExpr *array;
	ScalarArrayOpExpr *lookup;

	if (!IsA(test, OpExpr) ||
		strategy_of(test->opno) != BTEqualStrategyNumber ||
		!equals_by_bytes(test->inputcollid))
		return NULL;
	left = operand_of(root, linitial(test->args));
	right = operand_of(root, lsecond(test->args));
	key = left.stored ? left.given : right.given;
	other = left.stored ? right.given : left.given;
	if ((left.stored == NULL) == (right.stored == NULL) ||
		!is_indexed(root, without_relabel(other)))
		return NULL;

	array = makeNode(ArrayExpr);
	array->element_typeid = exprType((Node *) key);
	array->array_typeid = get_array_type(array->element_typeid);
	array->array_collid = exprCollation((Node *) key);
	array->elements = list_make1(copyObjectImpl(key));
	array->location = -1;

	lookup = makeNode(ScalarArrayOpExpr);
	lookup->opno = left.stored ? get_commutator(test->opno) : test->opno;
	lookup->opfuncid = get_opcode(lookup->opno);
	lookup->useOr = true;
	lookup->inputcollid = test->inputcollid;
	lookup->args = list_make2(copyObjectImpl(other), array);
	lookup->location = REPEATED_LOCATION;
	return (Expr *) lookup;
}

/* Semijoins and full joins lose their best plans to any test but equality. */
static Node *
rewrite_join_conditions(PlannerInfo *root, Node *conjuncts, JoinType type)
{
	List *lookups = NIL;
	ListCell *cell;

	foreach(cell,
			type == JOIN_SEMI || type == JOIN_FULL ? NIL : (List *) conjuncts)
	{
		Expr *lookup = reverse_lookup(root, lfirst(cell));

		if (lookup != NULL)
			lookups = lappend(lookups, lookup);
	}
	return (Node *) list_concat(rewrite_conjuncts(root, (List *) conjuncts),
								lookups);
}

/* The planner has made each condition a list of conjuncts by now. */
static void
rewrite_joins(PlannerInfo *root, Node *node)
{
	FromExpr *from = (FromExpr *) node;
	JoinExpr *join = (JoinExpr *) node;
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, FromExpr))
	{
		foreach(cell, from->fromlist)
			rewrite_joins(root, lfirst(cell));
		from->quals = rewrite_join_conditions(root, from->quals, JOIN_INNER);
	}
	else if (IsA(node, JoinExpr))
	{
		rewrite_joins(root, join->larg);
		rewrite_joins(root, join->rarg);
		join->quals = rewrite_join_conditions(root, join->quals,
											  join->jointype);
	}
}

/* Does WHERE give this column one value in all rows? */
static bool
is_fixed(const Query *query, const Expr *column)
{
	const ListCell *cell;

	foreach(cell, (List *) query->jointree->quals)
	{
		const OpExpr *test = lfirst(cell);

		if (IsA(test, OpExpr) &&
			strategy_of(test->opno) == BTEqualStrategyNumber &&
			equals_by_bytes(test->inputcollid) &&
			equal(linitial(test->args), column) &&
			!contain_var_clause(lsecond(test->args)) &&
			!contain_volatile_functions(lsecond(test->args)))
			return true;
	}
	return false;
}

/* ORDER BY gets a hidden column for each key whose stored form sorts alike. */
static void
rewrite_order(PlannerInfo *root)
{
	const Query *query = root->parse;
	ListCell *cell;

	if (query->commandType != CMD_SELECT || query->hasAggs ||
		query->hasWindowFuncs || query->groupClause != NIL ||
		query->groupingSets != NIL || query->distinctClause != NIL ||
		root->hasHavingQual)
		return;
	foreach(cell, query->sortClause)
	{
		SortGroupClause *order = lfirst(cell);
		Node *shown = get_sortgroupclause_expr(order, root->processed_tlist);
		Operand key = operand_of(root, (Expr *) shown);
		TargetEntry *hidden;

		if (key.stored == NULL || strategy_of(order->sortop) == 0 ||
			!orders_by_bytes(exprCollation(shown)) ||
			(key.shortened && !is_fixed(query, key.stored)))
			continue;
		if (exprCollation((Node *) key.stored) != exprCollation(shown))
			key.stored = (Expr *) makeRelabelType(key.stored, exprType(shown),
												  -1, exprCollation(shown),
												  COERCE_IMPLICIT_CAST);
		hidden =
			makeTargetEntry(key.stored,
							(AttrNumber) (list_length(root->processed_tlist) +
										  1),
							NULL, true);
		order->tleSortGroupRef = assignSortGroupRef(hidden,
													root->processed_tlist);
		root->processed_tlist = lappend(root->processed_tlist, hidden);
	}
}

/* Citus plans a distributed table as if it were no parent. */
static void
on_relation_info(PlannerInfo *root, Oid relid, bool is_parent,
				 RelOptInfo *info)
{
	/* CREATE INDEX and CLUSTER plan a query that has no FROM clause. */
	if (info->reloptkind == RELOPT_BASEREL && root->parse->jointree != NULL &&
		((get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
		  get_rel_namespace(relid) == get_namespace_oid(TABLE_SCHEMA, true)) ||
		 has_stored_index(root, info, is_parent)))
	{
		rewrite_joins(root, (Node *) root->parse->jointree);
		rewrite_order(root);
	}
	if (next_relation_info != NULL)
		next_relation_info(root, relid, is_parent, info);
}

/*
 * The size of a join is estimated from these cached fields, but the cost of an
 * index lookup is not.
 */
static void
on_relation_paths(PlannerInfo *root, RelOptInfo *info, Index number,
				  RangeTblEntry *entry)
{
	ListCell *cell;

	foreach(cell, info->joininfo)
	{
		RestrictInfo *condition = lfirst(cell);

		if (IsA(condition->clause, ScalarArrayOpExpr) &&
			((ScalarArrayOpExpr *) condition->clause)->location ==
				REPEATED_LOCATION)
			condition->norm_selec = condition->outer_selec = 1;
	}
	if (next_relation_paths != NULL)
		next_relation_paths(root, info, number, entry);
}

void
key_planner_init(void)
{
	next_relation_paths = set_rel_pathlist_hook;
	set_rel_pathlist_hook = on_relation_paths;
	next_relation_info = get_relation_info_hook;
	get_relation_info_hook = on_relation_info;
}
