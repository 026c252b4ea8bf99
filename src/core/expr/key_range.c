/* Matches a Query's key condition to the key of a table or an index. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "core/expr/tree.h"
#include "core/messages/queries.h"
#include "core/util/exception.h"

/* One test of a key condition, with the attribute on the left. */
typedef struct KeyTest
{
	Str attribute;
	ConditionKind kind;
	const Value *operands[2];
} KeyTest;

/* Tests that no key has room for are counted, but not kept. */
struct KeyTests
{
	int count;
	KeyTest tests[KEY_MAX_ATTRIBUTES];
};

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
	validation_error(MSG_KEY_CONDITION_OPERATOR, condition_name(kind));
}

static ConditionKind
mirror(ConditionKind kind)
{
	if (kind == CONDITION_BETWEEN || kind == CONDITION_BEGINS_WITH)
		validation_error(MSG_KEY_TEST_ATTRIBUTE_NOT_FIRST,
						 condition_name(kind));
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
			validation_error(MSG_KEY_CONDITION_NESTED_CALL);
		if (operand->kind == OPERAND_PATH && path != NULL)
			validation_error(MSG_KEY_TEST_TWO_ATTRIBUTES);
		if (operand->kind == OPERAND_PATH)
			path = operand->path;
		else if (values < (int) lengthof(test.operands))
			test.operands[values++] = operand->value;
	}
	if (path == NULL)
		validation_error(MSG_KEY_TEST_NO_ATTRIBUTE);
	if (path->length > 1)
		validation_error(MSG_KEY_CONDITION_NESTED_PATH);

	test.attribute = path_attribute(path);
	if (condition_operand(condition, 0)->kind != OPERAND_PATH)
		test.kind = mirror(test.kind);
	return test;
}

static const KeyTest *
find_test(const KeyTests *tests, Str attribute)
{
	for (int i = 0; i < Min(tests->count, KEY_MAX_ATTRIBUTES); i++)
	{
		if (str_equal(tests->tests[i].attribute, attribute))
			return &tests->tests[i];
	}
	return NULL;
}

static void
gather_tests(KeyTests *tests, const Condition *condition)
{
	const ListCell *cell;
	KeyTest test;

	check_stack_depth();
	if (condition->kind == CONDITION_AND)
	{
		foreach(cell, condition->parts)
			gather_tests(tests, lfirst(cell));
		return;
	}

	test = read_test(condition);
	if (find_test(tests, test.attribute) != NULL)
		validation_error(MSG_KEY_CONDITION_REPEATS);
	if (tests->count < KEY_MAX_ATTRIBUTES)
		tests->tests[tests->count] = test;
	tests->count++;
}

const KeyTests *
key_tests_read(const Condition *key_condition)
{
	KeyTests *tests = palloc(sizeof(KeyTests));

	tests->count = 0;
	gather_tests(tests, key_condition);
	return tests;
}

/*
 * Refuses a test of any sort attribute that comes after the one at this
 * position, which has no test for equality.
 */
static void
refuse_tests_after(const KeyTests *tests, const KeySchema *schema,
				   int position)
{
	int last = schema->count - 1;
	StringInfoData unequal;

	while (last > position &&
		   find_test(tests, schema->attributes[last].name) == NULL)
		last--;
	if (last == position)
		return;

	initStringInfo(&unequal);
	for (int i = position; i < last; i++)
	{
		Str name = schema->attributes[i].name;
		const KeyTest *test = find_test(tests, name);

		if (test == NULL || test->kind != CONDITION_EQ)
			appendStringInfo(&unequal, "%s%.*s", i > position ? ", " : "",
							 STR_ARG(name));
	}
	validation_error(MSG_KEY_CONDITION_GAP, unequal.data,
					 STR_ARG(schema->attributes[last].name));
}

KeyRange
key_range_resolve(const KeyTests *tests, const KeySchema *schema)
{
	KeyRange range = {0};

	if (tests->count > schema->count)
		validation_error(MSG_KEY_CONDITION_TOO_MANY, tests->count,
						 schema->count);

	/* The tests must fill the key from the left, with any range last. */
	for (int i = 0; i < Max(tests->count, schema->partition_count); i++)
	{
		const KeyAttribute *attribute = &schema->attributes[i];
		const KeyTest *test = find_test(tests, attribute->name);
		bool is_sort = i >= schema->partition_count;

		if (is_sort && (test == NULL || test->kind != CONDITION_EQ))
			refuse_tests_after(tests, schema, i);
		if (test == NULL)
			validation_error(MSG_KEY_CONDITION_MISSES,
							 STR_ARG(attribute->name));
		if (test->operands[0]->type != attribute->type)
			validation_error(MSG_KEY_CONDITION_TYPE);

		range.range = range_operator(test->kind);
		if (range.range == RANGE_NONE)
			range.equal[range.equal_count++] = test->operands[0];
		else if (is_sort)
			memcpy(range.operands, test->operands, sizeof(range.operands));
		else
			validation_error(MSG_KEY_CONDITION_UNSUPPORTED);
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
