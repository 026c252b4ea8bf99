/*
 * Users' indexes on the accessors that leave strings as they are stored.
 *
 * An index that version 1.0 built on dynamo_text() is one on
 * dynamo_stored_text(), while the statements that were written for it call the
 * accessor that gives true strings.  This file finds such indexes, on any
 * table, so that key_planner.c can rewrite conditions to use them.  It also
 * lets ON CONFLICT name a unique index in either form.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "sql/view/stored_indexes.h"
#include "sql/view/true_values.h"

typedef struct Accessor
{
	PGFunction true_form;
	PGFunction stored_form;
	const char *stored_name;
} Accessor;

/* Which forms of one call of an accessor a table's indexes have. */
typedef struct IndexSearch
{
	const Accessor *accessor;
	const FuncExpr *call;
	bool has_stored;
	bool has_true;
} IndexSearch;

/*
 * The keys and predicate of a unique index, as ON CONFLICT names them or as
 * the index has them.
 */
typedef struct ConflictTarget
{
	List *keys;
	List *predicate;
} ConflictTarget;

static const Accessor accessors[] = {
	{dynamo_true_text, dynamo_text, "dynamo_stored_text"},
	{dynamo_true_text_array, dynamo_text_array, "dynamo_stored_text_array"},
	{dynamo_true_jsonb, dynamo_jsonb, "dynamo_stored_jsonb"},
};

static create_upper_paths_hook_type next_upper_paths;

/* Returns the accessor that has this function as one of its forms, or NULL. */
static const Accessor *
find_accessor(PGFunction function)
{
	for (int i = 0; i < (int) lengthof(accessors); i++)
	{
		if (function == accessors[i].true_form ||
			function == accessors[i].stored_form)
			return &accessors[i];
	}
	return NULL;
}

List *
open_indexes(const PlannerInfo *root, int table_number)
{
	const RangeTblEntry *entry = rt_fetch(table_number, root->parse->rtable);
	List *indexes = NIL;
	Relation table;
	ListCell *cell;

	if (entry->rtekind != RTE_RELATION)
		return NIL;
	table = table_open(entry->relid, NoLock);
	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (index->rd_index->indisvalid)
			indexes = lappend(indexes, index);
		else
			index_close(index, AccessShareLock);
	}
	table_close(table, NoLock);
	return indexes;
}

static bool
calls_stored_form(Node *node, void *context)
{
	PGFunction function = node ? function_on_column(node) : NULL;
	const Accessor *accessor = find_accessor(function);

	return (accessor != NULL && function == accessor->stored_form) ||
		   expression_tree_walker(node, calls_stored_form, context);
}

/* The planner does not always list a parent's indexes. */
bool
has_stored_index(const PlannerInfo *root, const RelOptInfo *table,
				 bool is_parent)
{
	List *expressions = NIL;
	ListCell *cell;

	foreach(cell, is_parent ? open_indexes(root, (int) table->relid) : NIL)
	{
		expressions = list_concat(expressions,
								  RelationGetIndexExpressions(lfirst(cell)));
		expressions = list_concat(expressions,
								  RelationGetIndexPredicate(lfirst(cell)));
		index_close(lfirst(cell), AccessShareLock);
	}
	foreach(cell, table->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);

		expressions = list_concat(expressions, index->indexprs);
		expressions = list_concat(expressions, index->indpred);
	}
	return calls_stored_form((Node *) expressions, NULL);
}

static bool
search_index(Node *node, void *context)
{
	IndexSearch *search = context;
	PGFunction function = node ? function_on_column(node) : NULL;

	if (function != NULL && find_accessor(function) == search->accessor)
	{
		const List *indexed = ((FuncExpr *) node)->args;
		const List *wanted = search->call->args;

		if (linitial_node(Var, indexed)->varattno ==
				linitial_node(Var, wanted)->varattno &&
			equal(lsecond(indexed), lsecond(wanted)))
			*(function == search->accessor->stored_form ?
				  &search->has_stored :
				  &search->has_true) = true;
	}
	return expression_tree_walker(node, search_index, context);
}

/* Gives every accessor in an expression its stored form. */
static Node *
with_stored_forms(Node *node, void *context)
{
	PGFunction function = node ? function_called(node) : NULL;
	const Accessor *accessor = find_accessor(function);

	if (accessor != NULL && function == accessor->true_form)
		node = (Node *) accessor_renamed((FuncExpr *) node,
										 accessor->stored_name);
	return expression_tree_mutator(node, with_stored_forms, context);
}

/* Changing the case of a string leaves its escapes as they are. */
static Node *
without_change_of_case(Node *expression)
{
	const FuncExpr *call = (FuncExpr *) expression;

	if (IsA(call, FuncExpr) &&
		(call->funcid == F_LOWER_TEXT || call->funcid == F_UPPER_TEXT))
		return linitial(call->args);
	return expression;
}

Expr *
indexed_stored_form(const PlannerInfo *root, Node *expression)
{
	Node *call = without_change_of_case(expression);
	PGFunction function = function_on_column(call);
	IndexSearch search = {find_accessor(function), (FuncExpr *) call};
	ListCell *cell;

	if (search.accessor == NULL || function != search.accessor->true_form)
		return NULL;
	foreach(cell,
			open_indexes(root, linitial_node(Var, search.call->args)->varno))
	{
		search_index((Node *) RelationGetIndexExpressions(lfirst(cell)),
					 &search);
		search_index((Node *) RelationGetIndexPredicate(lfirst(cell)),
					 &search);
		index_close(lfirst(cell), AccessShareLock);
	}
	if (!search.has_stored || search.has_true)
		return NULL;
	return (Expr *) with_stored_forms(expression, NULL);
}

/*
 * A plain column is represented by its number, so that only the number is
 * compared.
 */
static ConflictTarget
target_of_index(Relation index, int table_number)
{
	ConflictTarget target = {RelationGetIndexExpressions(index),
							 RelationGetIndexPredicate(index)};

	/* In an index's expressions, the table has range table number 1. */
	ChangeVarNodes((Node *) target.keys, 1, table_number, 0);
	ChangeVarNodes((Node *) target.predicate, 1, table_number, 0);
	for (int i = 0; i < index->rd_index->indnkeyatts; i++)
	{
		AttrNumber column = index->rd_index->indkey.values[i];

		if (column != InvalidAttrNumber)
			target.keys = lappend(target.keys, makeInteger(column));
	}
	return target;
}

static ConflictTarget
target_of_clause(const OnConflictExpr *clause)
{
	ConflictTarget target = {NIL, (List *) clause->arbiterWhere};
	const ListCell *cell;

	foreach(cell, clause->arbiterElems)
	{
		Node *key = lfirst_node(InferenceElem, cell)->expr;

		if (IsA(key, Var))
			key = (Node *) makeInteger(((Var *) key)->varattno);
		target.keys = lappend(target.keys, key);
	}
	return target;
}

static List *
stored_keys(const List *keys)
{
	List *result = NIL;
	const ListCell *cell;

	foreach(cell, keys)
		result = lappend(result, IsA(lfirst(cell), Integer) ?
									 lfirst(cell) :
									 with_stored_forms(lfirst(cell), NULL));
	return result;
}

static List *
stored_predicate(ConflictTarget target)
{
	return (List *) with_stored_forms((Node *) target.predicate, NULL);
}

static bool
has_same_members(const List *left, const List *right)
{
	return list_difference(left, right) == NIL &&
		   list_difference(right, left) == NIL;
}

/* Does the clause name this index, but for the accessors' forms? */
static bool
names_index(ConflictTarget clause, ConflictTarget index)
{
	return has_same_members(stored_keys(clause.keys),
							stored_keys(index.keys)) &&
		   predicate_implied_by(stored_predicate(index),
								stored_predicate(clause), false);
}

static void
adopt_keys(const OnConflictExpr *clause, const List *keys)
{
	const ListCell *element_cell;
	const ListCell *key_cell;

	foreach(element_cell, clause->arbiterElems)
	{
		InferenceElem *element = lfirst(element_cell);
		const Node *wanted = with_stored_forms(element->expr, NULL);

		foreach(key_cell, keys)
		{
			if (!IsA(lfirst(key_cell), Integer) &&
				equal(with_stored_forms(lfirst(key_cell), NULL), wanted))
				element->expr = lfirst(key_cell);
		}
	}
}

/*
 * Spells ON CONFLICT's target as its indexes do.  The target only chooses
 * indexes and is never evaluated, so this changes no value.  An index that has
 * the keys as they were written is preferred.
 */
static void
respell_conflict_target(const PlannerInfo *root, OnConflictExpr *clause)
{
	int table_number = root->parse->resultRelation;
	ConflictTarget written = target_of_clause(clause);
	const List *keys = NIL;
	List *predicate = list_copy(written.predicate);
	ListCell *cell;

	foreach(cell, open_indexes(root, table_number))
	{
		Relation index = lfirst(cell);
		ConflictTarget target = target_of_index(index, table_number);

		if (index->rd_index->indisunique && names_index(written, target))
		{
			if (keys == NIL || has_same_members(written.keys, target.keys))
				keys = target.keys;
			predicate = list_concat(predicate, target.predicate);
		}
		index_close(index, AccessShareLock);
	}
	adopt_keys(clause, keys);
	clause->arbiterWhere = (Node *) predicate;
}

static bool
calls_accessor(Node *node, void *context)
{
	return (node != NULL && find_accessor(function_called(node)) != NULL) ||
		   expression_tree_walker(node, calls_accessor, context);
}

/*
 * The planner has simplified the target by now, and infers the indexes next.
 */
static void
on_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
			   RelOptInfo *output, void *extra)
{
	OnConflictExpr *clause = root->parse->onConflict;

	if (stage == UPPERREL_FINAL && clause != NULL &&
		(calls_accessor((Node *) clause->arbiterElems, NULL) ||
		 calls_accessor(clause->arbiterWhere, NULL)))
		respell_conflict_target(root, clause);
	if (next_upper_paths != NULL)
		next_upper_paths(root, stage, input, output, extra);
}

void
stored_indexes_init(void)
{
	next_upper_paths = create_upper_paths_hook;
	create_upper_paths_hook = on_upper_paths;
}
