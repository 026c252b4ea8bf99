/*
 * What the parts of the PartiQL planner share.  A key has one partition
 * attribute here, and at most one sort attribute.
 */
#ifndef DYNAMO_EXPR_PARTIQL_PLANNER_H
#define DYNAMO_EXPR_PARTIQL_PLANNER_H

#include "core/expr/partiql.h"
#include "core/expr/tree.h"
#include "core/messages/partiql.h"
#include "core/util/exception.h"

#define PLAN_MAX_PARTITIONS 50
#define PLAN_MAX_RANGES 1000

/* Positions in a key. */
#define PARTITION_POSITION 0
#define SORT_POSITION 1

/* A test of a key attribute against constants, with the attribute first. */
typedef struct KeyComparison
{
	int position; /* NO_POSITION if no key range can express the condition */
	ConditionKind kind;
	List *values;
} KeyComparison;

extern KeyComparison key_comparison_of(const Condition *condition,
									   const KeySchema *schema);

static inline bool
key_comparison_lists_values(const KeyComparison *comparison)
{
	return comparison->position != NO_POSITION &&
		   (comparison->kind == CONDITION_EQ ||
			comparison->kind == CONDITION_IN);
}

static inline bool
condition_is_chain(const Condition *condition)
{
	return condition->kind == CONDITION_AND || condition->kind == CONDITION_OR;
}

/* Does WHERE allow only partition keys that it lists?  It may be NULL. */
extern bool partiql_names_partitions(const Condition *where,
									 const KeySchema *schema);

/*
 * These two take a WHERE that names its partitions, and return disjoint
 * KeyRanges in ascending order.  The first gives a range for each branch, and
 * returns NIL if the clause does not split into branches.
 */
extern List *partiql_branch_ranges(const Condition *where,
								   const KeySchema *schema);
extern List *partiql_covering_ranges(const Condition *where,
									 const KeySchema *schema);

#endif
