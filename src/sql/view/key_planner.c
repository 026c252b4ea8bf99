/*
 * Lets a query's conditions, joins and order use a table's primary key.
 *
 * The conditions are rewritten as key_conditions.c describes.
 *
 * A join may be better run the other way, through an index on x.  So where
 * there is one, "x = ANY (ARRAY[true_key(pk, item)])" is added.  In that form
 * the planner uses it only for an index or as a filter, and
 * on_relation_paths() can tell it that the condition removes no further rows.
 *
 * This runs when the planner first asks about a DynamoDB table, or another
 * table that has an index on the stored form.  Views and subqueries have been
 * pulled up by then, and no condition has been handed to a relation yet, so
 * pruning, joins and estimates all see the key columns.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "parser/parse_clause.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "core/util/role.h"
#include "sql/view/key_conditions.h"
#include "sql/view/key_planner.h"
#include "sql/view/stored_indexes.h"

/*
 * This marks a condition that repeats another.  No parsed condition has this
 * location.
 */
#define REPEATED_LOCATION (-2)

static get_relation_info_hook_type next_relation_info;
static set_rel_pathlist_hook_type next_relation_paths;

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

	/* In an index's expressions, the table has range table number 1. */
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

/*
 * Returns the condition that lets a key look up the other side of a join, or
 * NULL.
 */
static Expr *
reverse_lookup(PlannerInfo *root, const OpExpr *test)
{
	KeyOperand left;
	KeyOperand right;
	Expr *key;
	Expr *other;
	ArrayExpr *array;
	ScalarArrayOpExpr *lookup;

	if (!IsA(test, OpExpr) ||
		comparison_strategy(test->opno) != BTEqualStrategyNumber ||
		!collation_equals_by_bytes(test->inputcollid))
		return NULL;
	left = key_operand_of(root, linitial(test->args));
	right = key_operand_of(root, lsecond(test->args));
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

/*
 * Semijoins and full joins get no reverse lookups, because any test but
 * equality costs them their best plans.
 */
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
	return (
		Node *) list_concat(key_conditions_rewrite(root, (List *) conjuncts),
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
			comparison_strategy(test->opno) == BTEqualStrategyNumber &&
			collation_equals_by_bytes(test->inputcollid) &&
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
		KeyOperand key = key_operand_of(root, (Expr *) shown);
		TargetEntry *hidden;

		if (key.stored == NULL || comparison_strategy(order->sortop) == 0 ||
			!collation_orders_by_bytes(exprCollation(shown)) ||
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

/*
 * This tests the relation's kind and not is_parent, because Citus plans a
 * distributed table as if it were no parent.
 */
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
 * Tells the planner that a repeated condition removes no rows.  The size of a
 * join is estimated from these cached selectivities, but the cost of an index
 * lookup is not.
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
