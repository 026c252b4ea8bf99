/* Decides which key ranges a SELECT reads, and in what order. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/partiql_planner.h"

/* Does the clause compare the partition key with a value of another type? */
static bool
mistypes_partition(const Condition *condition, const KeySchema *schema)
{
	KeyComparison comparison = key_comparison_of(condition, schema);
	const ListCell *cell;

	check_stack_depth();
	foreach(cell, condition_is_chain(condition) ? condition->parts : NIL)
	{
		if (mistypes_partition(lfirst(cell), schema))
			return true;
	}
	foreach(cell, comparison.position == PARTITION_POSITION ?
					  comparison.values :
					  NIL)
	{
		if (((const Value *) lfirst(cell))->type !=
			schema->attributes[PARTITION_POSITION].type)
			return true;
	}
	return false;
}

static KeyPlan
find_ranges(const Condition *where, const KeySchema *schema)
{
	KeyPlan plan = {0};

	if (!partiql_names_partitions(where, schema))
		return (KeyPlan){.scan = true};
	plan.branched = where->kind == CONDITION_OR;
	plan.ranges = partiql_branch_ranges(where, schema);
	if (plan.ranges != NIL)
		return plan;

	/*
	 * DynamoDB scans for such a clause, so it has no key to find fault with.
	 */
	if (mistypes_partition(where, schema))
		return (KeyPlan){.scan = true};
	plan.ranges = partiql_covering_ranges(where, schema);
	return plan;
}

static int
key_position(const KeySchema *schema, Str name)
{
	int position = key_schema_position(schema, name);

	if (position == NO_POSITION)
		validation_error(MSG_ORDER_BY_NON_KEY, exception_excerpt(name));
	return position;
}

static bool
same_partition(const KeyRange *a, const KeyRange *b)
{
	return value_equal(a->equal[PARTITION_POSITION],
					   b->equal[PARTITION_POSITION]);
}

/* Do all ranges fix the sort key at one value? */
static bool
have_one_sort_key(const List *ranges)
{
	const ListCell *cell;

	foreach(cell, ranges)
	{
		const KeyRange *range = lfirst(cell);
		const KeyRange *first = linitial(ranges);

		if (range->equal_count <= SORT_POSITION ||
			!value_equal(range->equal[SORT_POSITION],
						 first->equal[SORT_POSITION]))
			return false;
	}
	return true;
}

/*
 * Nothing is sorted afterwards, so ORDER BY must follow the key, apart from
 * attributes that have only one value.
 */
static void
check_order(const List *order, const List *ranges, const KeySchema *schema)
{
	bool constant[] = {ranges == NIL ||
						   same_partition(linitial(ranges), llast(ranges)),
					   have_one_sort_key(ranges)};
	int next = constant[PARTITION_POSITION] ? SORT_POSITION :
											  PARTITION_POSITION;
	const ListCell *cell;

	foreach(cell, order)
	{
		const Ordering *ordering = lfirst(cell);
		int position = key_position(schema, ordering->attribute);

		if (constant[position])
			continue;
		if (position > next)
			validation_error(MSG_ORDER_BY_PARTITION_FIRST);
		if (position < next++)
			validation_error("ORDER BY cannot name an attribute twice");
	}
}

/* Reverses the elements from start up to, but not including, end. */
static void
reverse(List *ranges, int start, int end)
{
	for (; start < --end; start++)
	{
		void *first = list_nth(ranges, start);

		lfirst(list_nth_cell(ranges, start)) = list_nth(ranges, end);
		lfirst(list_nth_cell(ranges, end)) = first;
	}
}

static void
reverse_each_partition(List *ranges)
{
	int start = 0;

	for (int end = 1; end <= list_length(ranges); end++)
	{
		CHECK_FOR_INTERRUPTS();
		if (end < list_length(ranges) &&
			same_partition(list_nth(ranges, start), list_nth(ranges, end)))
			continue;
		reverse(ranges, start, end);
		start = end;
	}
}

static bool
descends(const List *order, const KeySchema *schema, int position)
{
	const ListCell *cell;

	foreach(cell, order)
	{
		const Ordering *ordering = lfirst(cell);

		if (key_position(schema, ordering->attribute) == position)
			return ordering->descending;
	}
	return false;
}

static void
apply_order(KeyPlan *plan, const List *order, const KeySchema *schema)
{
	bool partitions_descend;

	if (plan->scan)
		validation_error(MSG_ORDER_NEEDS_PARTITION);
	check_order(order, plan->ranges, schema);
	partitions_descend = descends(order, schema, PARTITION_POSITION);
	plan->backward = descends(order, schema, SORT_POSITION);

	if (partitions_descend)
		reverse(plan->ranges, 0, list_length(plan->ranges));
	if (partitions_descend != plan->backward)
		reverse_each_partition(plan->ranges);
}

KeyPlan
partiql_plan_keys(const Partiql *statement, const KeySchema *schema)
{
	KeyPlan plan;

	Assert(!partiql_key_is_too_wide(schema));
	if (statement->order != NIL && statement->where == NULL)
		validation_error(MSG_ORDER_NEEDS_WHERE);
	plan = find_ranges(statement->where, schema);
	if (statement->order != NIL)
		apply_order(&plan, statement->order, schema);
	return plan;
}

/* Returns the closed bound at which reading a range ends, or NULL. */
static const Value *
final_bound(const KeyRange *range, bool backward)
{
	if (range->range == RANGE_BETWEEN)
		return range->operands[backward ? 0 : 1];
	return range->range == (backward ? RANGE_GE : RANGE_LE) ?
			   range->operands[0] :
			   NULL;
}

bool
partiql_plan_ends_at(const KeyPlan *plan, const KeySchema *schema,
					 const Value *key)
{
	const KeyRange *last = plan->ranges ? llast(plan->ranges) : NULL;
	const Value *bound;

	if (last == NULL || !key_range_contains(last, schema, key))
		return false;
	if (last->equal_count == schema->count)
		return true;
	bound = final_bound(last, plan->backward);
	return bound != NULL &&
		   value_equal(bound,
					   map_get(key, schema->attributes[SORT_POSITION].name));
}
