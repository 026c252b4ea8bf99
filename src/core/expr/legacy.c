/* The parameters that came before expressions. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/legacy.h"
#include "core/item/typed.h"
#include "core/util/exception.h"

#define ONE_OR_MORE (-1)

typedef struct LegacyComparison
{
	const char *name;
	ConditionKind kind;
	int arity;
	bool negated;
} LegacyComparison;

static const LegacyComparison *
find_comparison(Str name)
{
	static const LegacyComparison comparisons[] = {
		{"EQ", CONDITION_EQ, 1},
		{"NE", CONDITION_NE, 1},
		{"LT", CONDITION_LT, 1},
		{"LE", CONDITION_LE, 1},
		{"GT", CONDITION_GT, 1},
		{"GE", CONDITION_GE, 1},
		{"BETWEEN", CONDITION_BETWEEN, 2},
		{"IN", CONDITION_IN, ONE_OR_MORE},
		{"NOT_NULL", CONDITION_EXISTS, 0},
		{"NULL", CONDITION_NOT_EXISTS, 0},
		{"BEGINS_WITH", CONDITION_BEGINS_WITH, 1},
		{"CONTAINS", CONDITION_CONTAINS, 1},
		{"NOT_CONTAINS", CONDITION_CONTAINS, 1, true},
	};

	for (int i = 0; i < (int) lengthof(comparisons); i++)
	{
		if (str_is(name, comparisons[i].name))
			return &comparisons[i];
	}
	elog(ERROR, "unexpected comparison operator: %.*s", STR_ARG(name));
}

static bool
comparison_takes(ConditionKind kind, ValueType type)
{
	if (kind == CONDITION_EQ || kind == CONDITION_NE)
		return true;
	if (kind == CONDITION_BEGINS_WITH)
		return type == VALUE_S || type == VALUE_B;
	return type_is_scalar(type) ||
		   (kind == CONDITION_CONTAINS &&
			(type == VALUE_BOOL || type == VALUE_NULL));
}

static void
check_values(const LegacyComparison *comparison, const Condition *condition)
{
	int count = list_length(condition->parts) - 1;

	if (comparison->arity == ONE_OR_MORE ? count == 0 :
										   count != comparison->arity)
		invalid_parameter("Invalid number of argument(s) for the %s "
						  "ComparisonOperator",
						  comparison->name);
	for (int i = 1; i <= count; i++)
	{
		const Value *first = condition_operand(condition, 1)->value;
		const Value *value = condition_operand(condition, i)->value;

		if (value->type != first->type)
			invalid_parameter("AttributeValues inside AttributeValueList must "
							  "be of same type");
		if (!comparison_takes(comparison->kind, value->type))
			invalid_parameter("ComparisonOperator %s is not valid for %s "
							  "AttributeValue type",
							  comparison->name,
							  value_type_name(value->type).data);
		if (comparison->kind == CONDITION_BETWEEN &&
			scalar_compare(value->type, first->text, value->text) > 0)
			validation_error("The BETWEEN condition was provided a range "
							 "where the lower bound is greater than the upper "
							 "bound");
	}
}

static const Path *
attribute_path(Str name)
{
	attribute_name_check(name);
	return path_of_attribute(name);
}

/* entry has Value or AttributeValueList, or neither. */
static Condition *
compile_test(Str attribute, Str operator_name, const Json *entry)
{
	const LegacyComparison *comparison = find_comparison(operator_name);
	const Json *value = json_get(entry, "Value");
	const Json *values = json_get(entry, "AttributeValueList");
	Operand *subject = operand_of_path(attribute_path(attribute));
	Condition *test = condition_new(comparison->kind, list_make1(subject));

	if (value != NULL)
		test->parts = lappend(test->parts,
							  operand_of_value(typed_parse_value(value)));
	for (int i = 0; values != NULL && i < values->count; i++)
		test->parts = lappend(test->parts, operand_of_value(typed_parse_value(
											   values->elements[i])));
	check_values(comparison, test);
	if (!comparison->negated)
		return test;

	/* Unlike NOT contains(), this is false of a missing attribute. */
	return condition_new(CONDITION_AND,
						 list_make2(condition_new(CONDITION_EXISTS,
												  list_make1(subject)),
									condition_new(CONDITION_NOT,
												  list_make1(test))));
}

static Condition *
compile_comparison(Str attribute, const Json *entry)
{
	return compile_test(attribute, json_get(entry, "ComparisonOperator")->text,
						entry);
}

static Condition *
compile_key_comparison(Str attribute, const Json *entry)
{
	Condition *test = compile_comparison(attribute, entry);

	switch (test->kind)
	{
		case CONDITION_EQ:
		case CONDITION_LT:
		case CONDITION_LE:
		case CONDITION_GT:
		case CONDITION_GE:
		case CONDITION_BETWEEN:
		case CONDITION_BEGINS_WITH:
			return test;
		default:
			validation_error("Attempted conditional constraint is not an "
							 "indexable operation");
	}
}

/* Which rule of Expected an entry breaks, or NULL. */
static const char *
expectation_fault(const Json *entry)
{
	bool has_value = json_get(entry, "Value") != NULL;
	bool has_list = json_get(entry, "AttributeValueList") != NULL;
	const Json *comparison = json_get(entry, "ComparisonOperator");
	const Json *exists = json_get(entry, "Exists");

	if (has_value && has_list)
		return "Value and AttributeValueList cannot be used together";
	if (comparison != NULL && exists != NULL)
		return "Exists and ComparisonOperator cannot be used together";
	if (comparison != NULL)
		return has_value || has_list ||
					   find_comparison(comparison->text)->arity == 0 ?
				   NULL :
				   psprintf("Value or AttributeValueList must be used with "
							"ComparisonOperator: %.*s",
							STR_ARG(comparison->text));
	if (has_list)
		return "AttributeValueList can only be used with a ComparisonOperator";
	if (exists != NULL && !exists->boolean)
		return has_value ? "Value cannot be used when Exists is false" : NULL;
	if (has_value)
		return NULL;
	return exists ? "Value must be provided when Exists is true" :
					"Value must be provided when Exists is null";
}

static Condition *
compile_expectation(Str attribute, const Json *entry)
{
	const char *fault = expectation_fault(entry);

	if (fault != NULL)
		invalid_parameter("%s for Attribute: %s", fault,
						  exception_excerpt(attribute));
	if (json_get(entry, "ComparisonOperator") != NULL)
		return compile_comparison(attribute, entry);
	return compile_test(attribute,
						json_get_bool(entry, "Exists", true) ? STR("EQ") :
															   STR("NULL"),
						entry);
}

static const Condition *
compile_entries(const Json *entries, const Json *joiner,
				Condition *(*compile)(Str attribute, const Json *entry))
{
	List *parts = NIL;

	for (int i = 0; entries != NULL && i < entries->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		parts = lappend(parts, compile(entries->members[i].name,
									   entries->members[i].value));
	}
	if (parts == NIL && joiner != NULL)
		validation_error("ConditionalOperator can only be used when Filter or "
						 "Expected has two or more elements");
	if (parts == NIL)
		return NULL;
	return condition_new(joiner && str_is(joiner->text, "OR") ? CONDITION_OR :
																CONDITION_AND,
						 parts);
}

const Condition *
legacy_expected(const Json *expected, const Json *joiner)
{
	return compile_entries(expected, joiner, compile_expectation);
}

const Condition *
legacy_comparisons(const Json *comparisons, const Json *joiner)
{
	return compile_entries(comparisons, joiner, compile_comparison);
}

const Condition *
legacy_key_conditions(const Json *comparisons)
{
	return compile_entries(comparisons, NULL, compile_key_comparison);
}

static Action *
compile_action(const Path *path, const Json *entry)
{
	const Json *given = json_get(entry, "Value");
	const Value *value = given ? typed_parse_value(given) : NULL;
	ActionKind kind = ACTION_SET;

	if (json_member_is(entry, "Action", "ADD"))
		kind = ACTION_ADD;
	else if (json_member_is(entry, "Action", "DELETE"))
		kind = ACTION_DELETE;

	if (value == NULL && kind != ACTION_DELETE)
		invalid_parameter("Only DELETE action is allowed when no attribute "
						  "value is specified");
	if (value == NULL)
		return action_new(ACTION_REMOVE, path, NULL);

	if (kind == ACTION_DELETE && !type_is_set(value->type))
		invalid_parameter("DELETE action with value is not supported for the "
						  "type %s",
						  value_type_name(value->type).data);
	if (kind == ACTION_ADD && !type_is_set(value->type) &&
		value->type != VALUE_N && value->type != VALUE_L)
		invalid_parameter("ADD action is not supported for the type %s",
						  value_type_name(value->type).data);
	return action_new(kind, path, operand_of_value(value));
}

static const Projection *
distinct_attributes(const List *paths)
{
	const Projection *projection = projection_new(paths);

	for (int i = 1; i < list_length(paths); i++)
	{
		const Path *path = list_nth(projection->paths, i);

		if (path_compare(list_nth(projection->paths, i - 1), path) == 0)
			invalid_parameter("Duplicate value in attribute name: %s",
							  exception_excerpt(path_attribute(path)));
	}
	return projection;
}

const Update *
legacy_attribute_updates(const Json *updates)
{
	List *actions = NIL;
	Update *update;

	if (updates == NULL || updates->count == 0)
		return NULL;
	for (int i = 0; i < updates->count; i++)
	{
		const JsonMember *member = &updates->members[i];

		CHECK_FOR_INTERRUPTS();
		actions = lappend(actions, compile_action(attribute_path(member->name),
												  member->value));
	}

	/* JSON text, unlike jsonb, can repeat a member. */
	(void) distinct_attributes(action_paths(actions));
	update = update_new(actions);
	update->legacy = true;
	return update;
}

const Projection *
legacy_attributes_to_get(const Json *names)
{
	List *paths = NIL;

	if (names == NULL)
		return NULL;
	for (int i = 0; i < names->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		paths = lappend(paths,
						(Path *) attribute_path(names->elements[i]->text));
	}
	return distinct_attributes(paths);
}
