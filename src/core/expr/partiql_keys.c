/* What a WHERE clause says about the key. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/partiql_planner.h"

void
partiql_check_key_type(const KeyAttribute *attribute, const Value *value)
{
	if (!type_is_scalar(value->type))
		validation_error(MSG_STATEMENT_KEY_NOT_SCALAR,
						 STR_ARG(attribute->name),
						 value_type_name(value->type).data);
	if (value->type != attribute->type)
		validation_error(MSG_STATEMENT_KEY_TYPE, STR_ARG(attribute->name));
}

static int
position_of(const Operand *operand, const KeySchema *schema)
{
	if (operand->kind != OPERAND_PATH || operand->path->length > 1)
		return NO_POSITION;
	return key_schema_position(schema, path_attribute(operand->path));
}

KeyComparison
key_comparison_of(const Condition *condition, const KeySchema *schema)
{
	const KeyComparison none = {NO_POSITION};
	ConditionKind kind = condition->kind;
	KeyComparison found;
	int subject;

	if (kind == CONDITION_NE || condition_is_logical(condition) ||
		(kind > CONDITION_IN && kind != CONDITION_BEGINS_WITH))
		return none;
	subject = kind <= CONDITION_GE &&
			  condition_operand(condition, 1)->kind == OPERAND_PATH;
	found = (KeyComparison){position_of(condition_operand(condition, subject),
										schema),
							subject ? comparison_mirror(kind) : kind};
	if (found.position == NO_POSITION)
		return none;

	for (int i = 0; i < list_length(condition->parts); i++)
	{
		const Value *value = condition_operand(condition, i)->value;

		if (i != subject && value == NULL)
			return none;
		if (i != subject)
			found.values = lappend(found.values, (Value *) value);
	}
	return found;
}

bool
partiql_names_partitions(const Condition *where, const KeySchema *schema)
{
	const ListCell *cell;
	bool one_suffices;

	check_stack_depth();
	if (where == NULL)
		return false;
	if (!condition_is_chain(where))
	{
		KeyComparison comparison = key_comparison_of(where, schema);

		return comparison.position == PARTITION_POSITION &&
			   key_comparison_lists_values(&comparison);
	}

	one_suffices = where->kind == CONDITION_AND;
	foreach(cell, where->parts)
	{
		if (partiql_names_partitions(lfirst(cell), schema) == one_suffices)
			return one_suffices;
	}
	return !one_suffices;
}

const Value *
partiql_single_key(const Condition *where, const KeySchema *schema)
{
	const List *ranges = partiql_names_partitions(where, schema) ?
							 partiql_covering_ranges(where, schema) :
							 NIL;
	const KeyRange *range = list_length(ranges) == 1 ? linitial(ranges) : NULL;
	Value *key;

	if (range == NULL || range->equal_count < schema->count)
		return NULL;
	key = value_new(VALUE_M, schema->count);
	for (int i = 0; i < schema->count; i++)
		key->attributes[i] = (NamedValue){schema->attributes[i].name,
										  range->equal[i]};
	map_sort(key);
	return key;
}

bool
partiql_tests_only_key(const Condition *where, const KeySchema *schema)
{
	const ListCell *cell;

	check_stack_depth();
	if (where->kind != CONDITION_AND)
	{
		KeyComparison comparison = key_comparison_of(where, schema);

		return key_comparison_lists_values(&comparison);
	}
	foreach(cell, where->parts)
	{
		if (!partiql_tests_only_key(lfirst(cell), schema))
			return false;
	}
	return true;
}

const Condition *
partiql_write_condition(const Partiql *statement, const KeySchema *schema)
{
	Operand *key = operand_of_path(
		path_of_attribute(schema->attributes[0].name));
	Condition *absent = condition_new(CONDITION_NOT_EXISTS, list_make1(key));

	if (statement->verb == PARTIQL_INSERT)
		return absent;

	/* WHERE tests the key, so it is false of an absent item. */
	if (statement->verb != PARTIQL_DELETE)
		return statement->where;
	if (partiql_tests_only_key(statement->where, schema))
		return NULL;
	return condition_new(CONDITION_OR,
						 list_make2(absent, (Condition *) statement->where));
}
