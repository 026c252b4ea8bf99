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
#include "features/auth/policy/pattern.h"

typedef enum Quantifier
{
	QUANTIFIER_NONE,
	QUANTIFIER_ALL,
	QUANTIFIER_ANY
} Quantifier;

typedef struct ConditionTest
{
	const char *name;
	int options; /* of its patterns */
	bool negated;
	bool boolean; /* takes only true and false */
} ConditionTest;

/* One operator on one key. */
typedef struct Test
{
	const ConditionTest *comparison;
	Quantifier quantifier;
	bool if_exists;
	ContextKey key;
	List *patterns;
} Test;

static const ConditionTest comparisons[] = {
	{"Null", .boolean = true},
	{"Bool", .boolean = true},
	{"StringEquals"},
	{"StringNotEquals", .negated = true},
	{"StringEqualsIgnoreCase", PATTERN_FOLDED},
	{"StringNotEqualsIgnoreCase", PATTERN_FOLDED, .negated = true},
	{"StringLike", PATTERN_WILDCARDS},
	{"StringNotLike", PATTERN_WILDCARDS, .negated = true},
};

static const ConditionTest *const null_test = &comparisons[0];

static const char *const key_names[] = {
	[CONTEXT_LEADING_KEYS] = "dynamodb:LeadingKeys",
	[CONTEXT_ATTRIBUTES] = "dynamodb:Attributes",
	[CONTEXT_SELECT] = "dynamodb:Select",
	[CONTEXT_RETURN_VALUES] = "dynamodb:ReturnValues",
	[CONTEXT_ENCLOSING_OPERATION] = "dynamodb:EnclosingOperation",
	[CONTEXT_FULL_TABLE_SCAN] = "dynamodb:FullTableScan",
};

static List *
append_str(List *list, Str value)
{
	Str *element = palloc(sizeof(Str));

	*element = value;
	return lappend(list, element);
}

void
context_add(ConditionContext *context, ContextKey key, Str value)
{
	context->named[key] = append_str(context->named[key], value);
}

void
context_add_cstring(ConditionContext *context, ContextKey key,
					const char *value)
{
	context_add(context, key, str_from_cstring(value));
}

void
context_reach_all(ConditionContext *context)
{
	context->unbounded[CONTEXT_LEADING_KEYS] = true;
	context->unbounded[CONTEXT_ATTRIBUTES] = true;
}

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

	for (int i = 0; i < (int) lengthof(comparisons); i++)
	{
		Str suffix = rest;

		if (!take_prefix(&suffix, str_from_cstring(comparisons[i].name)))
			continue;
		test.comparison = &comparisons[i];
		test.if_exists = str_is(suffix, "IfExists");
		if (test.comparison == null_test ? str_is(name, null_test->name) :
										   test.if_exists || suffix.len == 0)
			return test;
	}
	policy_refuse("unsupported condition operator \"%s\"",
				  exception_excerpt(name));
}

static ContextKey
parse_key(Str name)
{
	for (ContextKey key = 0; key < CONTEXT_KEY_COUNT; key++)
	{
		if (str_equal_folded(name, str_from_cstring(key_names[key])))
			return key;
	}
	policy_refuse("unsupported condition key \"%s\"", exception_excerpt(name));
}

static Test *
parse_test(Test form, const JsonMember *member, const char *caller)
{
	const ConditionTest *comparison = form.comparison;
	Test *test = palloc(sizeof(Test));
	ListCell *cell;

	*test = form;
	test->key = parse_key(member->name);
	if (comparison->boolean && comparison != null_test &&
		test->key != CONTEXT_FULL_TABLE_SCAN)
		policy_refuse("%s is not a Boolean", key_names[test->key]);

	foreach(cell, policy_strings(member->value, member->name))
	{
		Str value = *(Str *) lfirst(cell);

		if (comparison->boolean && !str_is(value, "true") &&
			!str_is(value, "false"))
			policy_refuse("%s takes true or false", comparison->name);
		test->patterns = lappend(test->patterns,
								 pattern_compile(value, caller,
												 comparison->options));
	}
	return test;
}

List *
conditions_parse(const Json *element, const char *caller)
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
							parse_test(form, &keys->members[j], caller));
	}
	return tests;
}

static bool
value_passes(const Test *test, Str value)
{
	const ListCell *cell;

	foreach(cell, test->patterns)
	{
		if (pattern_matches(lfirst(cell), value))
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

	foreach(cell, test->patterns)
	{
		if (pattern_matches_everything(lfirst(cell)))
			return !test->comparison->negated;
	}
	return !for_all;
}

static bool
test_holds(const Test *test, const ConditionContext *context, bool in_deny)
{
	const List *named = context->named[test->key];
	bool for_all = test->quantifier == QUANTIFIER_NONE ?
					   !in_deny :
					   test->quantifier == QUANTIFIER_ALL;
	bool holds;

	if (test->comparison == null_test)
		return value_passes(test, named == NIL ? STR("true") : STR("false"));

	holds = named == NIL ? holds_when_absent(test) :
						   holds_for_values(test, named, for_all);
	if (holds != in_deny && context->unbounded[test->key])
		return holds_for_every_string(test, for_all);
	return holds;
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
