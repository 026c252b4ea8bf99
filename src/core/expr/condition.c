/*
 * Evaluates a condition against a stored item.
 *
 * Logic has two values: a missing or unsuitable operand makes a test false,
 * and so makes <> true.  The tests share what they decode of the item.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/expr/tree.h"
#include "core/item/binary.h"
#include "core/item/number.h"

static const Value *
size_of(const Value *value, DecodedItem *item)
{
	int size;

	if (value == NULL || value->type == VALUE_N || value->type == VALUE_BOOL ||
		value->type == VALUE_NULL)
		return NULL;
	if (value->type == VALUE_S)
		size = decoded_length(item, value);
	else
		size = value->type == VALUE_B ? binary_length(value->text) :
										value->count;
	return value_new_scalar(VALUE_N, json_new_integer(size)->text);
}

static const Value *
sum_of(const Operand *sum, DecodedItem *item)
{
	const Value *a = operand_evaluate(sum->left, item);
	const Value *b = a && a->type == VALUE_N ?
						 operand_evaluate(sum->right, item) :
						 NULL;

	if (b == NULL || b->type != VALUE_N)
		return NULL;
	return value_new_scalar(VALUE_N, sum->kind == OPERAND_PLUS ?
										 number_add(a->text, b->text) :
										 number_subtract(a->text, b->text));
}

const Value *
operand_evaluate(const Operand *operand, DecodedItem *item)
{
	if (operand->kind == OPERAND_VALUE)
		return operand->value;
	if (operand->kind == OPERAND_PATH)
		return decoded_find(item, operand->path);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (operand->kind == OPERAND_SIZE)
		return size_of(operand_evaluate(operand->left, item), item);
	return sum_of(operand, item);
}

/* A part's text is never longer than the whole's, whichever the encoding. */
static bool
may_be_substring(const Value *whole, const Value *part)
{
	return whole->type == part->type &&
		   (whole->type == VALUE_S || whole->type == VALUE_B) &&
		   part->text.len <= whole->text.len;
}

static bool
contains(const Value *whole, const Value *part, DecodedItem *item)
{
	if (may_be_substring(whole, part))
	{
		Str haystack = decoded_bytes(item, whole);
		Str needle = decoded_bytes(item, part);

		return memmem(haystack.data, haystack.len, needle.data, needle.len) !=
			   NULL;
	}
	if (type_is_set(whole->type))
		return part->type == set_member_type(whole->type) &&
			   set_contains(whole, part->text);
	return whole->type == VALUE_L && decoded_list_has(item, whole, part);
}

static bool
satisfy(ConditionKind kind, const Value *a, const Value *b, DecodedItem *item)
{
	int order;

	if (a == NULL || b == NULL)
		return kind == CONDITION_NE;
	if (kind == CONDITION_EQ || kind == CONDITION_NE)
		return value_equal(a, b) == (kind == CONDITION_EQ);
	if (kind == CONDITION_HAS_TYPE)
		return str_equal(value_type_name(a->type), b->text);
	if (kind == CONDITION_CONTAINS)
		return contains(a, b, item);
	if (kind == CONDITION_BEGINS_WITH)
		return may_be_substring(a, b) &&
			   str_starts_with(decoded_bytes(item, a), decoded_bytes(item, b));

	if (a->type != b->type || !type_is_scalar(a->type))
		return false;
	order = scalar_compare(a->type, a->text, b->text);
	if (order == 0)
		return kind == CONDITION_LE || kind == CONDITION_GE;
	return (order < 0) == (kind == CONDITION_LT || kind == CONDITION_LE);
}

bool
values_satisfy(ConditionKind kind, const Value *a, const Value *b)
{
	return satisfy(kind, a, b, &(DecodedItem){0});
}

/* Tests a value against the condition's nth operand. */
static bool
test_against(ConditionKind kind, const Value *subject,
			 const Condition *condition, int n, DecodedItem *item)
{
	CHECK_FOR_INTERRUPTS();
	return satisfy(kind, subject,
				   operand_evaluate(condition_operand(condition, n), item),
				   item);
}

static bool
test_holds(const Condition *test, DecodedItem *item)
{
	const Value *subject = operand_evaluate(condition_operand(test, 0), item);

	if (test->kind == CONDITION_BETWEEN)
		return test_against(CONDITION_GE, subject, test, 1, item) &&
			   test_against(CONDITION_LE, subject, test, 2, item);
	if (test->kind != CONDITION_IN)
		return test_against(test->kind, subject, test, 1, item);

	for (int n = 1; n < list_length(test->parts); n++)
	{
		if (test_against(CONDITION_EQ, subject, test, n, item))
			return true;
	}
	return false;
}

static bool
any_part_is(bool wanted, const Condition *condition, DecodedItem *item)
{
	const ListCell *cell;

	check_stack_depth();
	foreach(cell, condition->parts)
	{
		if (condition_evaluate(lfirst(cell), item) == wanted)
			return true;
	}
	return false;
}

bool
condition_evaluate(const Condition *condition, DecodedItem *item)
{
	switch (condition->kind)
	{
		case CONDITION_AND:
			return !any_part_is(false, condition, item);
		case CONDITION_OR:
			return any_part_is(true, condition, item);
		case CONDITION_NOT:
			return any_part_is(false, condition, item);
		case CONDITION_EXISTS:
		case CONDITION_NOT_EXISTS:
			return (path_find(condition_operand(condition, 0)->path,
							  item->stored) != NULL) ==
				   (condition->kind == CONDITION_EXISTS);
		default:
			return test_holds(condition, item);
	}
}

bool
condition_holds(const Condition *condition, const Jsonb *item)
{
	static MemoryContext memory;
	MemoryContext outer;
	bool holds;

	if (condition == NULL)
		return true;
	if (memory == NULL)
		memory = AllocSetContextCreate(TopMemoryContext, "dynamo condition",
									   ALLOCSET_DEFAULT_SIZES);

	/* An evaluation that was cancelled has left its memory behind. */
	if (!memory->isReset)
		MemoryContextReset(memory);
	outer = MemoryContextSwitchTo(memory);
	holds = condition_evaluate(condition, &(DecodedItem){item});
	MemoryContextSwitchTo(outer);
	MemoryContextReset(memory);
	return holds;
}

List *
operand_attributes(const Operand *operand)
{
	check_stack_depth();
	if (operand == NULL)
		return NIL;
	if (operand->kind == OPERAND_PATH)
		return list_make1(&operand->path->steps[0].name);
	return list_concat(operand_attributes(operand->left),
					   operand_attributes(operand->right));
}

List *
condition_attributes(const Condition *condition)
{
	List *names = NIL;
	const ListCell *cell;

	check_stack_depth();
	foreach(cell, condition ? condition->parts : NIL)
		names = list_concat(names, condition_is_logical(condition) ?
									   condition_attributes(lfirst(cell)) :
									   operand_attributes(lfirst(cell)));
	return names;
}
