/* The parameters that came before expressions. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/check.h"
#include "core/expr/legacy.h"
#include "core/item/typed.h"
#include "core/messages/legacy.h"
#include "core/util/exception.h"

#define ONE_OR_MORE (-1)

/* No more names than this fit in an expression's 4 KB. */
#define LEGACY_MAX_ATTRIBUTES 2048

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
check_arity(const LegacyReader *reader, const LegacyComparison *comparison,
			int count)
{
	if (comparison->arity == ONE_OR_MORE ? count == 0 :
										   count != comparison->arity)
		validation_error(MSG_LEGACY_ARGUMENT_COUNT, comparison->name);
	check_candidate_count(reader->parameter, count);
}

static void
check_values(const LegacyComparison *comparison, const Condition *condition)
{
	for (int i = 1; i < list_length(condition->parts); i++)
	{
		const Value *first = condition_operand(condition, 1)->value;
		const Value *value = condition_operand(condition, i)->value;

		if (value->type != first->type)
			validation_error(MSG_LEGACY_MIXED_TYPES);
		if (!comparison_takes(comparison->kind, value->type))
			validation_error(MSG_LEGACY_OPERAND_TYPE, comparison->name,
							 value_type_name(value->type).data);
		if (comparison->kind == CONDITION_BETWEEN &&
			scalar_compare(value->type, first->text, value->text) > 0)
			validation_error(MSG_LEGACY_BOUNDS_REVERSED);
	}
}

LegacyReader
legacy_start(const Json *request)
{
	return (LegacyReader){request, NULL, SUBSTITUTIONS_MAX_BYTES};
}

/* Returns the parameter, or NULL if it is absent. */
static const Json *
begin_parameter(LegacyReader *reader, const char *name, int max_attributes)
{
	const Json *parameter = json_get(reader->request, name);

	reader->parameter = name;
	if (parameter != NULL && parameter->count > max_attributes)
		expression_error(name,
						 "The parameter names more than %d attributes; "
						 "attribute count: %d",
						 max_attributes, parameter->count);

	/* The first entry is then refused, before any value is expanded. */
	if (typed_min_size(parameter) > reader->bytes_left)
		reader->bytes_left = -1;
	return parameter;
}

static void
check_size(const LegacyReader *reader)
{
	if (reader->bytes_left < 0)
		expression_error(
			reader->parameter,
			"The combined size of attribute names and values exceeds "
			"2 MB");
}

static const Path *
attribute_path(LegacyReader *reader, Str name)
{
	attribute_name_check(name);
	reader->bytes_left -= scalar_size(VALUE_S, name);
	return path_of_attribute(name);
}

static void
add_operand(LegacyReader *reader, Condition *test, const Json *given)
{
	const Value *value = typed_parse_within(given, &reader->bytes_left);

	check_size(reader);
	test->parts = lappend(test->parts, operand_of_value(value));
}

/* entry has Value or AttributeValueList, or neither. */
static Condition *
compile_test(LegacyReader *reader, Str attribute, Str operator_name,
			 const Json *entry)
{
	const LegacyComparison *comparison = find_comparison(operator_name);
	const Json *value = json_get(entry, "Value");
	const Json *values = json_get(entry, "AttributeValueList");
	int count = (value != NULL) + (values ? values->count : 0);
	Operand *subject = operand_of_path(attribute_path(reader, attribute));
	Condition *test = condition_new(comparison->kind, list_make1(subject));

	/*
	 * A bad value is reported before a wrong count, but a long list is not
	 * read.
	 */
	if (value != NULL)
		add_operand(reader, test, value);
	for (int i = 0; values != NULL && i < Min(values->count, IN_MAX_OPERANDS);
		 i++)
		add_operand(reader, test, values->elements[i]);
	check_size(reader);
	check_arity(reader, comparison, count);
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
compile_comparison(LegacyReader *reader, Str attribute, const Json *entry)
{
	return compile_test(reader, attribute,
						json_get(entry, "ComparisonOperator")->text, entry);
}

static Condition *
compile_key_comparison(LegacyReader *reader, Str attribute, const Json *entry)
{
	Condition *test = compile_comparison(reader, attribute, entry);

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
			validation_error(MSG_LEGACY_NOT_INDEXABLE);
	}
}

/* Refuses an entry of Expected whose members do not go together. */
static void
check_expectation(Str attribute, const Json *entry)
{
	bool has_value = json_get(entry, "Value") != NULL;
	bool has_list = json_get(entry, "AttributeValueList") != NULL;
	const Json *comparison = json_get(entry, "ComparisonOperator");
	const Json *exists = json_get(entry, "Exists");
	bool must_be_absent = exists != NULL && !exists->boolean;

	if (has_value && has_list)
		validation_error(MSG_EXPECTED_VALUE_AND_LIST,
						 exception_excerpt(attribute));
	if (comparison != NULL)
	{
		if (exists != NULL)
			validation_error(MSG_EXPECTED_EXISTS_AND_OPERATOR,
							 exception_excerpt(attribute));
		if (!has_value && !has_list &&
			find_comparison(comparison->text)->arity != 0)
			validation_error(MSG_EXPECTED_OPERATOR_NEEDS_VALUE,
							 STR_ARG(comparison->text),
							 exception_excerpt(attribute));
	}
	else if (has_list)
		validation_error(MSG_EXPECTED_LIST_NEEDS_OPERATOR,
						 exception_excerpt(attribute));
	else if (must_be_absent && has_value)
		validation_error(MSG_EXPECTED_VALUE_OF_ABSENT,
						 exception_excerpt(attribute));
	else if (!must_be_absent && !has_value)
		validation_error(MSG_EXPECTED_VALUE_MISSING, exists ? "true" : "null",
						 exception_excerpt(attribute));
}

static Condition *
compile_expectation(LegacyReader *reader, Str attribute, const Json *entry)
{
	check_expectation(attribute, entry);
	if (json_get(entry, "ComparisonOperator") != NULL)
		return compile_comparison(reader, attribute, entry);
	return compile_test(reader, attribute,
						json_get_bool(entry, "Exists", true) ? STR("EQ") :
															   STR("NULL"),
						entry);
}

static const Condition *
compile_entries(LegacyReader *reader, const char *parameter,
				const Json *joiner,
				Condition *(*compile)(LegacyReader *reader, Str attribute,
									  const Json *entry))
{
	const Json *entries = begin_parameter(reader, parameter,
										  EXPRESSION_MAX_OPERATORS);
	List *parts = NIL;

	for (int i = 0; entries != NULL && i < entries->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		parts = lappend(parts, compile(reader, entries->members[i].name,
									   entries->members[i].value));
	}
	if (parts == NIL && joiner != NULL)
		validation_error(MSG_LEGACY_NOTHING_TO_JOIN);
	if (parts == NIL)
		return NULL;
	return condition_new(joiner && str_is(joiner->text, "OR") ? CONDITION_OR :
																CONDITION_AND,
						 parts);
}

const Condition *
legacy_expected(LegacyReader *reader)
{
	return compile_entries(reader, "Expected",
						   json_get(reader->request, "ConditionalOperator"),
						   compile_expectation);
}

const Condition *
legacy_filter(LegacyReader *reader)
{
	bool of_query = json_get(reader->request, "QueryFilter") != NULL;

	return compile_entries(reader, of_query ? "QueryFilter" : "ScanFilter",
						   json_get(reader->request, "ConditionalOperator"),
						   compile_comparison);
}

const Condition *
legacy_key_conditions(LegacyReader *reader)
{
	return compile_entries(reader, "KeyConditions", NULL,
						   compile_key_comparison);
}

static Action *
compile_action(LegacyReader *reader, Str attribute, const Json *entry)
{
	const Path *path = attribute_path(reader, attribute);
	const Json *given = json_get(entry, "Value");
	const Value *value = given ?
							 typed_parse_within(given, &reader->bytes_left) :
							 NULL;
	ActionKind kind = ACTION_SET;

	if (json_member_is(entry, "Action", "ADD"))
		kind = ACTION_ADD;
	else if (json_member_is(entry, "Action", "DELETE"))
		kind = ACTION_DELETE;

	if (reader->bytes_left < 0 && kind != ACTION_DELETE)
		update_too_large();
	check_size(reader);
	if (value == NULL && kind != ACTION_DELETE)
		validation_error(MSG_LEGACY_ACTION_NEEDS_VALUE);
	if (value == NULL)
		return action_new(ACTION_REMOVE, path, NULL);

	if (kind == ACTION_DELETE && !type_is_set(value->type))
		validation_error(MSG_LEGACY_DELETE_TYPE,
						 value_type_name(value->type).data);
	if (kind == ACTION_ADD && !type_is_set(value->type) &&
		value->type != VALUE_N && value->type != VALUE_L)
		validation_error(MSG_LEGACY_ADD_TYPE,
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
			validation_error(MSG_LEGACY_DUPLICATE_NAME,
							 exception_excerpt(path_attribute(path)));
	}
	return projection;
}

const Update *
legacy_attribute_updates(LegacyReader *reader)
{
	const Json *updates = begin_parameter(reader, "AttributeUpdates",
										  LEGACY_MAX_ATTRIBUTES);
	List *actions = NIL;
	Update *update;

	if (updates == NULL || updates->count == 0)
		return NULL;
	for (int i = 0; i < updates->count; i++)
	{
		const JsonMember *member = &updates->members[i];

		CHECK_FOR_INTERRUPTS();
		actions = lappend(actions,
						  compile_action(reader, member->name, member->value));
	}

	/* JSON text, unlike jsonb, can repeat a member. */
	(void) distinct_attributes(action_paths(actions));
	update = update_new(actions);
	update->legacy = true;
	return update;
}

const Projection *
legacy_attributes_to_get(LegacyReader *reader)
{
	const Json *names = begin_parameter(reader, "AttributesToGet",
										LEGACY_MAX_ATTRIBUTES);
	List *paths = NIL;

	if (names == NULL)
		return NULL;
	for (int i = 0; i < names->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		paths = lappend(paths,
						(Path *) attribute_path(reader,
												names->elements[i]->text));
	}
	check_size(reader);
	return distinct_attributes(paths);
}
