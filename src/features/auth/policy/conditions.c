/*
 * The Condition element of a policy's statement.
 *
 * IAM tests only the values that a request names.  A Scan names no key, so it
 * passes any ForAllValues on keys, and then reads them all.  This file tests
 * such a request twice: as IAM would, and as if it named every value.  An
 * Allow must hold both ways, and a Deny either way, so it never admits more
 * than IAM.
 */
#include "postgres.h"

#include "core/util/exception.h"
#include "features/auth/policy/conditions.h"
#include "features/auth/policy/operators.h"
#include "features/auth/policy/pattern.h"

typedef enum Quantifier
{
	QUANTIFIER_NONE,
	QUANTIFIER_ALL,
	QUANTIFIER_ANY
} Quantifier;

/* One operator on one key. */
typedef struct Test
{
	const ConditionOperator *comparison;
	Quantifier quantifier;
	bool if_exists;
	ConditionKey key;
	const List *operands;
} Test;

static Str
string_of(const Json *json, Str element)
{
	if (json->kind == JSON_BOOL)
		return json->boolean ? STR("true") : STR("false");
	if (json->kind != JSON_STRING)
		policy_refuse("%.*s must be a string, or a list of one or more",
					  STR_ARG(element));
	return json->text;
}

List *
policy_strings(const Json *json, Str element)
{
	List *strings = NIL;

	if (json->kind != JSON_ARRAY || json->count == 0)
		return append_str(NIL, string_of(json, element));
	for (int i = 0; i < json->count; i++)
		strings = append_str(strings, string_of(json->elements[i], element));
	return strings;
}

static bool
take_prefix(Str *text, Str prefix)
{
	if (!str_starts_with(*text, prefix))
		return false;
	*text = (Str){text->data + prefix.len, text->len - prefix.len};
	return true;
}

static Test
parse_operator(Str name)
{
	Test test = {0};
	Str rest = name;

	if (take_prefix(&rest, STR("ForAllValues:")))
		test.quantifier = QUANTIFIER_ALL;
	else if (take_prefix(&rest, STR("ForAnyValue:")))
		test.quantifier = QUANTIFIER_ANY;

	for (test.comparison = condition_operators; test.comparison->name;
		 test.comparison++)
	{
		Str suffix = rest;

		if (!take_prefix(&suffix, str_from_cstring(test.comparison->name)))
			continue;
		test.if_exists = str_is(suffix, "IfExists");
		if (test.comparison->family == FAMILY_NULL ?
				str_is(name, test.comparison->name) :
				test.if_exists || suffix.len == 0)
			return test;
	}
	policy_refuse("unsupported condition operator \"%s\"",
				  exception_excerpt(name));
}

static Test *
parse_test(Test form, const JsonMember *member, int options)
{
	Test *test = palloc(sizeof(Test));
	const Json *given = member->value;
	bool is_list = given->kind == JSON_ARRAY && given->count > 0;
	List *operands = NIL;

	*test = form;
	if (!condition_key_parse(member->name, &test->key))
		policy_refuse("unsupported condition key \"%s\"",
					  exception_excerpt(member->name));
	operator_check_key(test->comparison, test->key.type, member->name);

	for (int i = 0; i < (is_list ? given->count : 1); i++)
	{
		const Json *value = is_list ? given->elements[i] : given;
		Str text = value->kind == JSON_NUMBER ? value->text :
												string_of(value, member->name);

		operands = lappend(operands,
						   operand_parse(test->comparison, test->key.type,
										 text, options));
	}
	test->operands = operands;
	return test;
}

List *
conditions_parse(const Json *element, int options)
{
	List *tests = NIL;

	if (element->kind != JSON_OBJECT)
		policy_refuse("Condition must be an object");
	for (int i = 0; i < element->count; i++)
	{
		Test form = parse_operator(element->members[i].name);
		const Json *keys = element->members[i].value;

		if (keys->kind != JSON_OBJECT || keys->count == 0)
			policy_refuse("%.*s must be an object with one or more keys",
						  STR_ARG(element->members[i].name));
		for (int j = 0; j < keys->count; j++)
			tests = lappend(tests,
							parse_test(form, &keys->members[j], options));
	}
	return tests;
}

static bool
value_passes(const Test *test, Str value)
{
	const ListCell *cell;

	foreach(cell, test->operands)
	{
		if (operand_matches(test->comparison, lfirst(cell), value))
			return !test->comparison->negated;
	}
	return test->comparison->negated;
}

static bool
holds_when_absent(const Test *test)
{
	if (test->quantifier != QUANTIFIER_NONE)
		return test->quantifier == QUANTIFIER_ALL;
	return test->if_exists || test->comparison->negated;
}

static bool
holds_for_values(const Test *test, const List *values, bool for_all)
{
	const ListCell *cell;

	foreach(cell, values)
	{
		if (value_passes(test, *(Str *) lfirst(cell)) != for_all)
			return !for_all;
	}
	return for_all;
}

/*
 * Evaluates the test as if the request named every string.  Some string
 * matches any pattern, and some string fails any pattern but "*".
 */
static bool
holds_for_every_string(const Test *test, bool for_all)
{
	const ListCell *cell;

	if (test->operands == NIL)
		return test->comparison->negated;
	foreach(cell, test->operands)
	{
		if (pattern_matches_everything(lfirst(cell)))
			return !test->comparison->negated;
	}
	return !for_all;
}

static bool
resolved_test_holds(const Test *test, const ConditionContext *context,
					bool in_deny)
{
	const List *named = context_values(context, &test->key);
	bool for_all = test->quantifier == QUANTIFIER_NONE ?
					   !in_deny :
					   test->quantifier == QUANTIFIER_ALL;
	bool holds;

	if (test->comparison->family == FAMILY_NULL)
		return value_passes(test, named == NIL ? STR("true") : STR("false"));

	holds = named == NIL ? holds_when_absent(test) :
						   holds_for_values(test, named, for_all);
	if (holds != in_deny && context_is_unbounded(context, &test->key))
		return holds_for_every_string(test, for_all);
	return holds;
}

/*
 * In IAM a negated operator holds when its variable has no value.  In an Allow
 * that would give more to a caller who lacks a tag, so there it fails.
 */
static bool
test_holds(const Test *test, const ConditionContext *context, bool in_deny)
{
	Test resolved = *test;

	if (context_is_unknown(context, &test->key))
		return in_deny;
	if (operator_takes_patterns(test->comparison) &&
		!patterns_resolve(&resolved.operands, context,
						  test->comparison->negated && !in_deny))
		return in_deny;
	return resolved_test_holds(&resolved, context, in_deny);
}

bool
conditions_hold(const List *conditions, const ConditionContext *context,
				bool in_deny)
{
	const ListCell *cell;

	foreach(cell, conditions)
	{
		if (!test_holds(lfirst(cell), context, in_deny))
			return false;
	}
	return true;
}
