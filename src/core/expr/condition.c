/*
 * Evaluates a condition against a stored item.
 *
 * Logic has two values: a missing or unsuitable operand makes a test false,
 * and so makes <> true.  Each test decodes only the attributes that it names,
 * into memory that the next test reuses.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/expr/tree.h"
#include "core/item/binary.h"
#include "core/item/escape.h"
#include "core/item/number.h"

static MemoryContext test_memory;

/* DynamoDB counts a string's UTF-16 code units. */
static int
string_length(Str stored)
{
	int length = escape_original_length(stored);

	for (int i = 0; i < stored.len; i++)
	{
		unsigned char byte = stored.data[i];

		length += (byte >= 0xF0) - ((byte & 0xC0) == 0x80);
	}
	return length;
}

static const Value *
size_of(const Value *value)
{
	int size;

	if (value == NULL || value->type == VALUE_N || value->type == VALUE_BOOL ||
		value->type == VALUE_NULL)
		return NULL;
	if (value->type == VALUE_S)
		size = string_length(value->text);
	else
		size = value->type == VALUE_B ? binary_length(value->text) :
										value->count;
	return value_new_scalar(VALUE_N, json_new_integer(size)->text);
}

static const Value *
sum_of(const Operand *sum, const Jsonb *item)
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

/* PartiQL can add up the sizes of a thousand lists, so none is kept. */
static const Value *
compute(const Operand *call, const Jsonb *item)
{
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext,
												  "dynamo operand",
												  ALLOCSET_SMALL_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(scratch);
	const Value *number = call->kind == OPERAND_SIZE ?
							  size_of(operand_evaluate(call->left, item)) :
							  sum_of(call, item);

	MemoryContextSwitchTo(outer);
	if (number != NULL)
		number = value_new_scalar(VALUE_N, str_copy(number->text));
	MemoryContextDelete(scratch);
	return number;
}

const Value *
operand_evaluate(const Operand *operand, const Jsonb *item)
{
	if (operand->kind == OPERAND_VALUE)
		return operand->value;
	if (operand->kind == OPERAND_PATH)
		return stored_decode(path_find(operand->path, item));

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	return compute(operand, item);
}

static Str
original_bytes(const Value *value)
{
	return value->type == VALUE_B ? binary_from_base64(value->text) :
									escape_decode(value->text);
}

static bool
are_strings(const Value *a, const Value *b)
{
	return a->type == b->type && (a->type == VALUE_S || a->type == VALUE_B);
}

static bool
contains(const Value *whole, const Value *part)
{
	if (are_strings(whole, part))
	{
		Str haystack = original_bytes(whole);
		Str needle = original_bytes(part);

		return memmem(haystack.data, haystack.len, needle.data, needle.len) !=
			   NULL;
	}
	if (type_is_set(whole->type))
		return part->type == set_member_type(whole->type) &&
			   set_contains(whole, part->text);
	for (int i = 0; whole->type == VALUE_L && i < whole->count; i++)
	{
		if (value_equal(whole->elements[i], part))
			return true;
	}
	return false;
}

bool
values_satisfy(ConditionKind kind, const Value *a, const Value *b)
{
	int order;

	if (a == NULL || b == NULL)
		return kind == CONDITION_NE;
	if (kind == CONDITION_EQ || kind == CONDITION_NE)
		return value_equal(a, b) == (kind == CONDITION_EQ);
	if (kind == CONDITION_HAS_TYPE)
		return str_equal(value_type_name(a->type), b->text);
	if (kind == CONDITION_CONTAINS)
		return contains(a, b);
	if (kind == CONDITION_BEGINS_WITH)
		return are_strings(a, b) &&
			   str_starts_with(original_bytes(a), original_bytes(b));

	if (a->type != b->type || !type_is_scalar(a->type))
		return false;
	order = scalar_compare(a->type, a->text, b->text);
	if (order == 0)
		return kind == CONDITION_LE || kind == CONDITION_GE;
	return (order < 0) == (kind == CONDITION_LT || kind == CONDITION_LE);
}

static MemoryContext
begin_test(void)
{
	CHECK_FOR_INTERRUPTS();
	if (test_memory == NULL)
		test_memory = AllocSetContextCreate(TopMemoryContext, "dynamo test",
											ALLOCSET_DEFAULT_SIZES);
	return MemoryContextSwitchTo(test_memory);
}

static void
end_test(MemoryContext outer)
{
	MemoryContextSwitchTo(outer);
	MemoryContextReset(test_memory);
}

/* Tests the first operand against the nth. */
static bool
test_pair(ConditionKind kind, const Condition *condition, int n,
		  const Jsonb *item)
{
	MemoryContext outer = begin_test();
	bool holds;

	holds = values_satisfy(kind,
						   operand_evaluate(condition_operand(condition, 0),
											item),
						   operand_evaluate(condition_operand(condition, n),
											item));
	end_test(outer);
	return holds;
}

static bool
any_part_is(bool wanted, const Condition *condition, const Jsonb *item)
{
	const ListCell *cell;

	check_stack_depth();
	foreach(cell, condition->parts)
	{
		if (condition_holds(lfirst(cell), item) == wanted)
			return true;
	}
	return false;
}

/*
 * PartiQL's parameters can list 100,000 constants, so the first operand is not
 * decoded again for each.  Other candidates take memory, and so a test each.
 */
static bool
is_among(const Condition *condition, const Jsonb *item)
{
	int count = list_length(condition->parts);
	MemoryContext outer = begin_test();
	const Value *subject = operand_evaluate(condition_operand(condition, 0),
											item);
	bool found = false;
	int n = 1;

	for (; !found && n < count && condition_operand(condition, n)->value; n++)
		found = values_satisfy(CONDITION_EQ, subject,
							   condition_operand(condition, n)->value);
	end_test(outer);

	for (; !found && n < count; n++)
		found = test_pair(CONDITION_EQ, condition, n, item);
	return found;
}

bool
condition_holds(const Condition *condition, const Jsonb *item)
{
	if (condition == NULL)
		return true;
	switch (condition->kind)
	{
		case CONDITION_AND:
			return !any_part_is(false, condition, item);
		case CONDITION_OR:
			return any_part_is(true, condition, item);
		case CONDITION_NOT:
			return any_part_is(false, condition, item);
		case CONDITION_BETWEEN:
			return test_pair(CONDITION_GE, condition, 1, item) &&
				   test_pair(CONDITION_LE, condition, 2, item);
		case CONDITION_IN:
			return is_among(condition, item);
		case CONDITION_EXISTS:
		case CONDITION_NOT_EXISTS:
			return (path_find(condition_operand(condition, 0)->path, item) !=
					NULL) == (condition->kind == CONDITION_EXISTS);
		default:
			return test_pair(condition->kind, condition, 1, item);
	}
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
