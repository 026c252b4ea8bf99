/* Matches a Query's key condition to the key of a table or an index. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/tree.h"
#include "core/util/exception.h"

/* One test of a key condition, with the attribute on the left. */
typedef struct KeyTest
{
	Str attribute;
	ConditionKind kind;
	const Value *operands[2];
} KeyTest;

typedef struct KeyTests
{
	int count;
	KeyTest tests[KEY_MAX_ATTRIBUTES];
} KeyTests;

static const ConditionKind range_conditions[] = {
	[RANGE_NONE] = CONDITION_EQ,
	[RANGE_LT] = CONDITION_LT,
	[RANGE_LE] = CONDITION_LE,
	[RANGE_GT] = CONDITION_GT,
	[RANGE_GE] = CONDITION_GE,
	[RANGE_BETWEEN] = CONDITION_BETWEEN,
	[RANGE_BEGINS_WITH] = CONDITION_BEGINS_WITH,
};

static RangeOperator
range_operator(ConditionKind kind)
{
	for (int i = 0; i < (int) lengthof(range_conditions); i++)
	{
		if (range_conditions[i] == kind)
			return i;
	}
	validation_error("Invalid operator used in KeyConditionExpression: %s",
					 condition_name(kind));
}

static NORETURN void
invalid_condition(const char *reason)
{
	validation_error("Invalid condition in KeyConditionExpression: %s",
					 reason);
}

static ConditionKind
mirror(ConditionKind kind)
{
	if (kind == CONDITION_BETWEEN || kind == CONDITION_BEGINS_WITH)
		invalid_condition(psprintf("%s operator must have the key attribute "
								   "as its first operand",
								   condition_name(kind)));
	return comparison_mirror(kind);
}

static KeyTest
read_test(const Condition *condition)
{
	KeyTest test = {.kind = condition->kind};
	const Path *path = NULL;
	const ListCell *cell;
	int values = 0;

	(void) range_operator(condition->kind);
	foreach(cell, condition->parts)
	{
		const Operand *operand = lfirst(cell);

		if (operand->kind == OPERAND_SIZE)
			validation_error("KeyConditionExpressions cannot contain nested "
							 "operations");
		if (operand->kind == OPERAND_PATH && path != NULL)
			invalid_condition("Multiple attribute names used in one "
							  "condition");
		if (operand->kind == OPERAND_PATH)
			path = operand->path;
		else if (values < (int) lengthof(test.operands))
			test.operands[values++] = operand->value;
	}
	if (path == NULL)
		invalid_condition("No key attribute specified");
	if (path->length > 1)
		validation_error("KeyConditionExpressions cannot have conditions on "
						 "nested attributes");

	test.attribute = path_attribute(path);
	if (condition_operand(condition, 0)->kind != OPERAND_PATH)
		test.kind = mirror(test.kind);
	return test;
}

static const KeyTest *
find_test(const KeyTests *tests, Str attribute)
{
	for (int i = 0; i < tests->count; i++)
	{
		if (str_equal(tests->tests[i].attribute, attribute))
			return &tests->tests[i];
	}
	return NULL;
}

static void
gather_tests(KeyTests *tests, const Condition *condition, int limit)
{
	const ListCell *cell;
	KeyTest test;

	check_stack_depth();
	if (condition->kind == CONDITION_AND)
	{
		foreach(cell, condition->parts)
			gather_tests(tests, lfirst(cell), limit);
		return;
	}

	test = read_test(condition);
	if (find_test(tests, test.attribute) != NULL)
		validation_error("KeyConditionExpressions must only contain one "
						 "condition per key");
	if (tests->count == limit)
		validation_error("Conditions can be of length 1 %s %d only",
						 limit == 2 ? "or" : "to", limit);
	tests->tests[tests->count++] = test;
}

static NORETURN void
unsupported(void)
{
	validation_error("Query key condition not supported");
}

KeyRange
key_range_resolve(const Condition *key_condition, const KeySchema *schema)
{
	KeyTests tests = {0};
	KeyRange range = {0};

	gather_tests(&tests, key_condition, Max(schema->count, 2));

	/* The tests must fill the key from the left, with any range last. */
	for (int i = 0; i < Max(tests.count, schema->partition_count); i++)
	{
		const KeyAttribute *attribute = &schema->attributes[i];
		const KeyTest *test;

		if (i == schema->count || range.range != RANGE_NONE)
			unsupported();
		test = find_test(&tests, attribute->name);
		if (test == NULL)
			validation_error("Query condition missed key schema element: %.*s",
							 STR_ARG(attribute->name));
		if (test->operands[0]->type != attribute->type)
			invalid_parameter("Condition parameter type does not match schema "
							  "type");

		range.range = range_operator(test->kind);
		if (range.range == RANGE_NONE)
			range.equal[range.equal_count++] = test->operands[0];
		else if (i < schema->partition_count)
			unsupported();
		else
			memcpy(range.operands, test->operands, sizeof(range.operands));
	}
	return range;
}

bool
key_range_contains(const KeyRange *range, const KeySchema *schema,
				   const Value *key)
{
	const Value *value;

	for (int i = 0; i < range->equal_count; i++)
	{
		if (!value_equal(map_get(key, schema->attributes[i].name),
						 range->equal[i]))
			return false;
	}
	if (range->range == RANGE_NONE)
		return true;

	value = map_get(key, schema->attributes[range->equal_count].name);
	if (range->range == RANGE_BETWEEN)
		return values_satisfy(CONDITION_GE, value, range->operands[0]) &&
			   values_satisfy(CONDITION_LE, value, range->operands[1]);
	return values_satisfy(range_conditions[range->range], value,
						  range->operands[0]);
}
