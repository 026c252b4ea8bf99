/*
 * Splits a WHERE clause into the reads that DynamoDB would make.
 *
 * DynamoDB multiplies out the ORs and INs that test the key.  Each branch is
 * then one read, with one partition key and at most one test of the sort key.
 * Whatever does not test the key is a filter.  Branches may not overlap, since
 * an item would come back twice.
 *
 * A clause does not split if a branch tests a key attribute twice, or in a way
 * that no key range can express.  DynamoDB then refuses nothing, and scans. We
 * leave such a clause to partiql_cover.c.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/partiql_planner.h"

typedef struct Branch
{
	const Value *partition;

	/* The test of the sort key.  Its first value is NULL if there is none. */
	ConditionKind kind;
	const Value *values[2];

	bool filtered;
	bool filtered_apart; /* by a filter that some other branch lacks */
} Branch;

typedef struct Splitter
{
	const KeySchema *schema;
	const Str
		*filtered_key; /* a key attribute inside an OR that is a filter */
} Splitter;

static List *split(Splitter *splitter, const Condition *condition);

static Branch *
branch_new(Branch content)
{
	Branch *branch = palloc(sizeof(Branch));

	*branch = content;
	return branch;
}

static bool
same_value(const Value *a, const Value *b)
{
	return a == b || (a != NULL && b != NULL && value_equal(a, b));
}

static bool
same_sort_test(const Branch *a, const Branch *b)
{
	return a->kind == b->kind && same_value(a->values[0], b->values[0]) &&
		   same_value(a->values[1], b->values[1]);
}

/* Returns false if the two test an attribute differently. */
static bool
add_tests(Branch *branch, const Branch *more)
{
	CHECK_FOR_INTERRUPTS();
	if (branch->partition == NULL)
		branch->partition = more->partition;
	if (branch->values[0] == NULL)
	{
		branch->kind = more->kind;
		memcpy(branch->values, more->values, sizeof(branch->values));
	}
	branch->filtered |= more->filtered;
	branch->filtered_apart |= more->filtered_apart;

	return (more->partition == NULL ||
			same_value(branch->partition, more->partition)) &&
		   (more->values[0] == NULL || same_sort_test(branch, more));
}

/*
 * Returns every pairing of the two lists, reusing the branches of the first.
 */
static List *
multiply(List *branches, const List *factors)
{
	int count = list_length(branches);

	if (factors == NIL || count * list_length(factors) > PLAN_MAX_RANGES)
		return NIL;
	for (int i = 0; i < count; i++)
	{
		Branch *branch = list_nth(branches, i);

		for (int j = 1; j < list_length(factors); j++)
		{
			branches = lappend(branches, branch_new(*branch));
			if (!add_tests(llast(branches), list_nth(factors, j)))
				return NIL;
		}
		if (!add_tests(branch, linitial(factors)))
			return NIL;
	}
	return branches;
}

static List *
split_and(Splitter *splitter, const Condition *condition)
{
	List *branches = split(splitter, linitial(condition->parts));

	for (int i = 1; i < list_length(condition->parts) && branches != NIL; i++)
		branches = multiply(branches,
							split(splitter, list_nth(condition->parts, i)));
	return branches;
}

static List *
split_or(Splitter *splitter, const Condition *condition)
{
	List *branches = NIL;
	const ListCell *cell;

	foreach(cell, condition->parts)
	{
		const List *more = split(splitter, lfirst(cell));

		branches = list_concat(branches, more);
		if (more == NIL || list_length(branches) > PLAN_MAX_RANGES)
			return NIL;
	}
	foreach(cell, branches)
	{
		Branch *branch = lfirst(cell);

		branch->filtered_apart |= branch->filtered;
	}
	return branches;
}

static List *
split_comparison(const KeyComparison *comparison)
{
	List *branches = NIL;
	const ListCell *cell;

	if (key_comparison_lists_values(comparison))
	{
		foreach(cell, comparison->values)
			branches =
				lappend(branches,
						branch_new(
							comparison->position == PARTITION_POSITION ?
								(Branch){lfirst(cell)} :
								(Branch){NULL, CONDITION_EQ, {lfirst(cell)}}));
		return branches;
	}
	if (comparison->position == PARTITION_POSITION)
		return NIL;
	return list_make1(branch_new(
		(Branch){NULL,
				 comparison->kind,
				 {linitial(comparison->values), llast(comparison->values)}}));
}

static bool
has_key_comparison(const Condition *condition, const KeySchema *schema)
{
	const ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!condition_is_chain(condition))
		return key_comparison_of(condition, schema).position != NO_POSITION;
	foreach(cell, condition->parts)
	{
		if (has_key_comparison(lfirst(cell), schema))
			return true;
	}
	return false;
}

static const Str *
find_key_attribute(const Condition *condition, const KeySchema *schema)
{
	const ListCell *cell;

	foreach(cell, condition_attributes(condition))
	{
		if (key_schema_has(schema, *(Str *) lfirst(cell)))
			return lfirst(cell);
	}
	return NULL;
}

static List *
split(Splitter *splitter, const Condition *condition)
{
	KeyComparison comparison = key_comparison_of(condition, splitter->schema);
	const Str *key_attribute;

	check_stack_depth();
	if (comparison.position != NO_POSITION)
		return split_comparison(&comparison);
	if (condition->kind == CONDITION_AND)
		return split_and(splitter, condition);
	if (has_key_comparison(condition, splitter->schema))
		return split_or(splitter, condition);

	key_attribute = find_key_attribute(condition, splitter->schema);
	if (key_attribute != NULL && condition->kind != CONDITION_OR)
		return NIL;
	if (splitter->filtered_key == NULL)
		splitter->filtered_key = key_attribute;
	return list_make1(branch_new((Branch){.filtered = true}));
}

/* These two return NULL if the branch has no such bound. */
static const Value *
lower_bound(const Branch *branch)
{
	return branch->kind == CONDITION_LT || branch->kind == CONDITION_LE ?
			   NULL :
			   branch->values[0];
}

static const Value *
upper_bound(const Branch *branch)
{
	if (branch->kind == CONDITION_GT || branch->kind == CONDITION_GE)
		return NULL;
	return branch->values[branch->kind == CONDITION_BETWEEN ? 1 : 0];
}

/* NULL comes first. */
static int
compare_values(const Value *a, const Value *b)
{
	if (a == b || a == NULL || b == NULL)
		return (a != NULL) - (b != NULL);
	return scalar_compare(a->type, a->text, b->text);
}

static int
compare_starts(const ListCell *left, const ListCell *right)
{
	const Branch *a = lfirst(left);
	const Branch *b = lfirst(right);
	int order = compare_values(a->partition, b->partition);

	CHECK_FOR_INTERRUPTS();
	if (order == 0)
		order = compare_values(lower_bound(a), lower_bound(b));
	return order != 0 ? order :
						(a->kind == CONDITION_GT) - (b->kind == CONDITION_GT);
}

/* The two are in one partition, and the first does not start later. */
static bool
overlap(const Branch *first, const Branch *second)
{
	const Value *end = upper_bound(first);
	const Value *start = lower_bound(second);
	int order;

	if (end == NULL || start == NULL)
		return true;
	if (first->kind == CONDITION_BEGINS_WITH)
		return values_satisfy(CONDITION_BEGINS_WITH, start, end);
	order = compare_values(end, start);
	return order > 0 || (order == 0 && first->kind != CONDITION_LT &&
						 second->kind != CONDITION_GT);
}

/* Is the second branch of a partition the first one's read, written again? */
static bool
repeats(const Branch *first, const Branch *second, const KeySchema *schema)
{
	return schema->count == 1 ||
		   (same_sort_test(first, second) && !first->filtered_apart &&
			!second->filtered_apart);
}

static KeyRange *
range_of(const Branch *branch)
{
	static const RangeOperator operators[] = {
		[CONDITION_LT] = RANGE_LT,
		[CONDITION_LE] = RANGE_LE,
		[CONDITION_GT] = RANGE_GT,
		[CONDITION_GE] = RANGE_GE,
		[CONDITION_BETWEEN] = RANGE_BETWEEN,
		[CONDITION_BEGINS_WITH] = RANGE_BEGINS_WITH,
	};
	KeyRange *range = palloc0(sizeof(KeyRange));

	range->equal[range->equal_count++] = branch->partition;
	if (branch->values[0] == NULL)
		return range;
	if (branch->kind == CONDITION_EQ)
		range->equal[range->equal_count++] = branch->values[0];
	else
	{
		range->range = operators[branch->kind];
		memcpy(range->operands, branch->values, sizeof(range->operands));
	}
	return range;
}

static List *
ranges_of(const List *sorted, const KeySchema *schema)
{
	const Branch *previous = NULL;
	List *ranges = NIL;
	int partitions = 0;
	const ListCell *cell;

	foreach(cell, sorted)
	{
		const Branch *branch = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (previous == NULL ||
			!same_value(previous->partition, branch->partition))
			partitions++;
		else if (repeats(previous, branch, schema))
			continue;
		else if (overlap(previous, branch))
			validation_error(MSG_OVERLAPPING_BRANCHES);
		ranges = lappend(ranges, range_of(branch));
		previous = branch;
	}
	if (partitions > PLAN_MAX_PARTITIONS)
		validation_error(MSG_TOO_MANY_READS);
	return ranges;
}

static void
check_types(const Branch *branch, const KeySchema *schema)
{
	partiql_check_key_type(&schema->attributes[PARTITION_POSITION],
						   branch->partition);
	for (int i = 0; i < (int) lengthof(branch->values); i++)
	{
		if (branch->values[i] != NULL)
			partiql_check_key_type(&schema->attributes[SORT_POSITION],
								   branch->values[i]);
	}
}

List *
partiql_branch_ranges(const Condition *where, const KeySchema *schema)
{
	Splitter splitter = {schema};
	List *branches = split(&splitter, where);
	const ListCell *cell;
	List *ranges;

	foreach(cell, branches)
		check_types(lfirst(cell), schema);
	list_sort(branches, compare_starts);
	ranges = ranges_of(branches, schema);

	if (ranges != NIL && splitter.filtered_key != NULL)
		validation_error(MSG_KEY_IN_OR_FILTER,
						 STR_ARG(*splitter.filtered_key));
	return ranges;
}
