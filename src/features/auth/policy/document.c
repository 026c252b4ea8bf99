/* IAM policy documents. */
#include "postgres.h"

#include "utils/formatting.h"

#include "core/request/table_name.h"
#include "core/util/exception.h"
#include "features/auth/policy/actions.h"
#include "features/auth/policy/conditions.h"
#include "features/auth/policy/document.h"
#include "features/auth/policy/pattern.h"

#define ELEMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void
check_elements(const Json *object, const char *what, const char *const *known)
{
	if (object->kind != JSON_OBJECT)
		policy_refuse("%s must be an object", what);
	for (int i = 0; i < object->count; i++)
	{
		const JsonMember *member = &object->members[i];
		const char *const *name = known;

		while (*name != NULL && !str_is(member->name, *name))
			name++;
		if (*name == NULL)
			policy_refuse("unsupported element \"%s\" in %s",
						  exception_excerpt(member->name), what);
		if (member->value->kind == JSON_NULL)
			policy_refuse("%s must not be null", *name);
	}
}

static bool
element_is(const Json *object, const char *name, const char *text)
{
	const Json *element = json_get(object, name);

	return element && element->kind == JSON_STRING &&
		   str_is(element->text, text);
}

static Str
lower_case(Str text)
{
	return (Str){asc_tolower(text.data, text.len), text.len};
}

static bool
selector_covers(const Selector *selector, Str text)
{
	const ListCell *cell;

	foreach(cell, selector->patterns)
	{
		if (pattern_matches(lfirst(cell), text))
			return !selector->negated;
	}
	return selector->negated;
}

bool
statement_covers_action(const PolicyStatement *statement, const char *action)
{
	return selector_covers(&statement->actions,
						   lower_case(str_from_cstring(action)));
}

bool
statement_covers_resource(const PolicyStatement *statement,
						  const char *resource)
{
	return selector_covers(&statement->resources, str_from_cstring(resource));
}

/*
 * Returns the strings of an element, such as Action, or of its negation,
 * whichever is present.
 */
static List *
selector_strings(Selector *selector, const Json *statement, const char *name)
{
	const Json *positive = json_get(statement, name);
	const Json *negative = json_get(statement, psprintf("Not%s", name));

	if ((positive == NULL) == (negative == NULL))
		policy_refuse("a statement needs either %s or Not%s", name, name);
	selector->negated = negative != NULL;
	return policy_strings(positive ? positive : negative,
						  str_from_cstring(name));
}

/*
 * Returns a bit mask of the classes of the actions that the selector covers.
 */
static int
classes_covered(const Selector *actions)
{
	int classes = 0;

	for (const IamAction *action = iam_actions; action->name; action++)
	{
		if (selector_covers(actions,
							lower_case(str_from_cstring(action->name))))
			classes |= 1 << action->class;
	}
	return classes;
}

static Pattern *
parse_action(Str text, bool allows)
{
	Str name = text;
	const char *shown = exception_excerpt(text);
	Pattern *pattern;
	int classes;

	if (!str_is(text, "*") &&
		!str_equal_folded(str_split(&name, ':'), STR("dynamodb")))
		policy_refuse("action \"%s\" is not one of DynamoDB's", shown);
	pattern = pattern_compile(lower_case(name), NULL, PATTERN_WILDCARDS);
	classes = classes_covered(&(Selector){list_make1(pattern)});

	if (classes == 0)
		policy_refuse("unsupported action \"%s\"", shown);
	if (classes == 1 << CLASS_COMPOUND)
		policy_refuse("\"%s\" is not an action: name those of its parts, such "
					  "as dynamodb:PutItem or dynamodb:PartiQLSelect",
					  shown);
	if (allows && classes == 1 << CLASS_GRANT_ONLY)
		policy_refuse("action \"%s\" needs a grant, so a policy can only deny "
					  "it",
					  shown);
	return pattern;
}

static void
parse_actions(PolicyStatement *statement, const Json *json)
{
	Selector *actions = &statement->actions;
	ListCell *cell;

	foreach(cell, selector_strings(actions, json, "Action"))
		actions->patterns = lappend(actions->patterns,
									parse_action(*(Str *) lfirst(cell),
												 !statement->denies &&
													 !actions->negated));
}

/*
 * Returns the resource part of an ARN.  As in a request, any partition, region
 * and account will do.
 */
static Str
arn_resource(Str arn)
{
	Str rest = arn;
	Str fields[5];

	if (str_is(arn, "*"))
		return arn;
	for (int i = 0; i < (int) lengthof(fields); i++)
		fields[i] = str_split(&rest, ':');
	if (!str_is(fields[0], "arn") || !str_is(fields[2], "dynamodb") ||
		!(str_is(rest, "*") || str_starts_with(rest, STR("table/"))))
		policy_refuse("resource \"%s\" is neither \"*\" nor of the form "
					  "arn:aws:dynamodb:REGION:ACCOUNT:table/NAME",
					  exception_excerpt(arn));
	return rest;
}

static void
note_table(PolicyStatement *statement, Str arn, Str resource)
{
	Str name;

	(void) str_split(&resource, '/');
	name = str_split(&resource, '/');
	if (name.len > 0 && name_has_legal_characters(name) &&
		!statement->resources.negated)
		statement->tables = lappend(statement->tables, str_to_cstring(name));
	else
		statement->wildcard = exception_excerpt(arn);
}

static void
parse_resources(PolicyStatement *statement, const Json *json,
				const char *caller)
{
	Selector *resources = &statement->resources;

	/* To allow what anyone may do is to grant nothing. */
	bool grants_nothing = !statement->denies &&
						  classes_covered(&statement->actions) ==
							  1 << CLASS_OPEN;
	ListCell *cell;

	foreach(cell, selector_strings(resources, json, "Resource"))
	{
		Str arn = *(Str *) lfirst(cell);
		Str resource = arn_resource(arn);

		resources->patterns = lappend(resources->patterns,
									  pattern_compile(resource, caller,
													  PATTERN_WILDCARDS));
		if (!grants_nothing)
			note_table(statement, arn, resource);
	}
}

static PolicyStatement *
parse_statement(const Json *json, const char *caller)
{
	PolicyStatement *statement = palloc0(sizeof(PolicyStatement));

	check_elements(json, "a statement",
				   ELEMENTS("Sid", "Effect", "Action", "NotAction", "Resource",
							"NotResource", "Condition"));
	statement->denies = element_is(json, "Effect", "Deny");
	if (!statement->denies && !element_is(json, "Effect", "Allow"))
		policy_refuse("Effect must be Allow or Deny");

	parse_actions(statement, json);
	parse_resources(statement, json, caller);
	if (json_get(json, "Condition") != NULL)
		statement->conditions = conditions_parse(json_get(json, "Condition"),
												 caller);
	return statement;
}

List *
document_parse(const Json *document, const char *caller)
{
	const Json *given;
	List *statements = NIL;

	check_elements(document, "the document",
				   ELEMENTS("Version", "Id", "Statement"));

	/*
	 * In the older version a variable is plain text, which no author means, so
	 * variables are refused.
	 */
	if (json_get(document, "Version") == NULL ||
		element_is(document, "Version", "2008-10-17"))
		caller = NULL;
	else if (!element_is(document, "Version", "2012-10-17"))
		policy_refuse("Version must be 2012-10-17 or 2008-10-17");

	given = json_get(document, "Statement");
	if (given == NULL || (given->kind == JSON_ARRAY && given->count == 0))
		policy_refuse("the document has no Statement");
	if (given->kind != JSON_ARRAY)
		return list_make1(parse_statement(given, caller));
	for (int i = 0; i < given->count; i++)
		statements = lappend(statements,
							 parse_statement(given->elements[i], caller));
	return statements;
}
