/*
 * IAM policy documents.
 *
 * A real policy also speaks of other services.  We keep what it says about
 * tables and about assuming roles, and pass over the rest unread.
 */
#include "postgres.h"

#include "utils/formatting.h"

#include "core/item/json_text.h"
#include "core/util/exception.h"
#include "features/auth/policy/actions.h"
#include "features/auth/policy/arn.h"
#include "features/auth/policy/conditions.h"
#include "features/auth/policy/document.h"
#include "features/auth/policy/pattern.h"

#define ELEMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* An Allow of only these classes gives nothing that the role would lack. */
#define HARMLESS_CLASSES \
	(1 << CLASS_OPEN | 1 << CLASS_UNSERVED | 1 << CLASS_COMPOUND)

/* What is known while one statement is being parsed. */
typedef struct StatementParser
{
	PolicyKind kind;
	int options; /* PATTERN_VARIABLES, or else 0 */
	PolicyStatement *statement;
	Selector sts_actions;
	bool names_other_actions; /* than DynamoDB's */
} StatementParser;

/* No policy governs the others here, but a Deny of one is no typo. */
static const char *const sts_action_names[] = {
	[STS_ASSUME_ROLE] = "assumerole",
	[STS_TAG_SESSION] = "tagsession",
	"assumerolewithsaml",
	"assumerolewithwebidentity",
	"assumeroot",
	"decodeauthorizationmessage",
	"getaccesskeyinfo",
	"getcalleridentity",
	"getdelegatedaccesstoken",
	"getfederationtoken",
	"getservicebearertoken",
	"getsessiontoken",
	"getwebidentitytoken",
	"setcontext",
	"setsourceidentity",
	"taggetwebidentitytoken",
};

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
		if (json_get(object, *name) != member->value)
			policy_refuse("%s appears twice in %s", *name, what);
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

/* A variable that has no value never makes an Allow cover more. */
static bool
covers_resource(const PolicyStatement *statement, Selector selector,
				const char *resource, const ConditionContext *context)
{
	const List *patterns = selector.patterns;

	if (!patterns_resolve(&patterns, context,
						  selector.negated && !statement->denies))
		return statement->denies;
	selector.patterns = unconstify(List *, patterns);
	return selector_covers(&selector, str_from_cstring(resource));
}

bool
statement_covers_table(const PolicyStatement *statement, const char *path,
					   const ConditionContext *context)
{
	return covers_resource(statement, statement->resources,
						   psprintf("table/%s", path), context);
}

bool
statement_covers_role(const PolicyStatement *statement, const char *name,
					  const ConditionContext *context)
{
	return covers_resource(statement, statement->roles,
						   psprintf("role/%s", name), context);
}

static void
selector_add(Selector *selector, Str text, int options)
{
	selector->patterns = lappend(selector->patterns,
								 pattern_compile(text,
												 PATTERN_WILDCARDS | options));
}

static bool
selector_is_empty(const Selector *selector)
{
	return selector->patterns == NIL && !selector->negated;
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

static void
add_dynamodb_action(StatementParser *parser, Str name, const char *shown)
{
	PolicyStatement *statement = parser->statement;
	bool allows = !statement->denies && !statement->actions.negated;
	int classes;

	selector_add(&statement->actions, name, 0);
	classes = classes_covered(
		&(Selector){list_make1(llast(statement->actions.patterns))});

	if (classes == 0)
		policy_refuse("unsupported action \"%s\"", shown);

	/* IAM ignores these too, which is harmless only in an Allow. */
	if (!allows && classes == 1 << CLASS_COMPOUND)
		policy_refuse("\"%s\" is not an action: name those of its parts, such "
					  "as dynamodb:PutItem or dynamodb:PartiQLSelect",
					  shown);
	if (allows && parser->kind != POLICY_SESSION &&
		(classes & ~(1 << CLASS_UNSERVED)) == 1 << CLASS_GRANT_ONLY)
		policy_refuse("action \"%s\" needs a grant, so a policy can only deny "
					  "it",
					  shown);
}

static void
add_sts_action(StatementParser *parser, Str name, const char *shown)
{
	/* We serve these two, so such a Deny would seem to be in force. */
	if (parser->statement->denies && !parser->sts_actions.negated &&
		(str_equal_folded(name, STR("GetSessionToken")) ||
		 str_equal_folded(name, STR("AssumeRoleWithWebIdentity"))))
		policy_refuse("no Deny can stop \"%s\"", shown);
	selector_add(&parser->sts_actions, name, 0);
	parser->statement->names_sts = !parser->sts_actions.negated;
	for (int i = 0; i < (int) lengthof(sts_action_names); i++)
	{
		if (pattern_matches(llast(parser->sts_actions.patterns),
							str_from_cstring(sts_action_names[i])))
			return;
	}
	if (parser->statement->denies)
		policy_refuse("unsupported action \"%s\"", shown);
}

/* A wildcard in a service's name could stand for one of ours. */
static bool
is_service_name(Str name)
{
	return name.len > 0 && name_has_legal_characters(name);
}

/*
 * An attached policy allows an STS action only by naming the service, since
 * whoever wrote "*" or NotAction for tables did not mean to.
 */
static bool
needs_sts_named(const StatementParser *parser)
{
	return parser->kind == POLICY_ATTACHED && !parser->statement->denies;
}

static void
add_action(StatementParser *parser, Str text)
{
	const char *shown = exception_excerpt(text);
	Str name = lower_case(text);
	Str service = str_split(&name, ':');

	parser->names_other_actions |= !str_is(service, "dynamodb");
	if (str_is(text, "*"))
	{
		selector_add(&parser->statement->actions, text, 0);
		if (!needs_sts_named(parser))
			selector_add(&parser->sts_actions, text, 0);
	}
	else if (!is_service_name(service) || name.len == 0)
		policy_refuse("action \"%s\" is neither \"*\" nor of the form "
					  "SERVICE:ACTION",
					  shown);
	else if (str_is(service, "dynamodb"))
		add_dynamodb_action(parser, name, shown);
	else if (parser->kind == POLICY_RESOURCE)
		policy_refuse("action \"%s\" is not one of DynamoDB's", shown);
	else if (str_is(service, "sts"))
		add_sts_action(parser, name, shown);
}

/*
 * Returns the STS actions on which the statement has an effect.  Membership is
 * what allows AssumeRole.
 */
static int
effective_sts_actions(const StatementParser *parser)
{
	const PolicyStatement *statement = parser->statement;
	const Selector *named = &parser->sts_actions;
	int actions = 0;

	for (StsAction action = 0; action < STS_ACTION_COUNT; action++)
	{
		if (selector_covers(named, str_from_cstring(sts_action_names[action])))
			actions |= 1 << action;
	}
	if (parser->kind == POLICY_RESOURCE ||
		(named->negated && needs_sts_named(parser)))
		return 0;
	if (statement->denies)
		return actions;
	return actions & 1 << STS_TAG_SESSION;
}

static void
parse_actions(StatementParser *parser, const Json *json)
{
	PolicyStatement *statement = parser->statement;
	List *texts = selector_strings(&statement->actions, json, "Action");
	ListCell *cell;

	parser->sts_actions.negated = statement->actions.negated;
	foreach(cell, texts)
		add_action(parser, *(Str *) lfirst(cell));
	statement->sts_actions = effective_sts_actions(parser);
}

static NORETURN void
refuse_resource(Str text)
{
	policy_refuse("resource \"%s\" is neither \"*\" nor of the form "
				  "arn:aws:dynamodb:REGION:ACCOUNT:table/NAME",
				  exception_excerpt(text));
}

static void
add_table(StatementParser *parser, Str text, Str resource)
{
	PolicyStatement *statement = parser->statement;
	Str name;

	/* These belong to operations that we lack. */
	if (str_starts_with(resource, STR("global-table/")))
		return;
	if (!str_is(resource, "*") && !str_starts_with(resource, STR("table/")))
		refuse_resource(text);
	selector_add(&statement->resources, resource, parser->options);

	(void) str_split(&resource, '/');
	name = str_split(&resource, '/');
	if (name.len > 0 && name_has_legal_characters(name))
		statement->tables = lappend(statement->tables, str_to_cstring(name));
	else
		statement->wildcard = exception_excerpt(text);
}

/*
 * Any role can be asked for under any path.  So a pattern that picks roles by
 * their path is taken in the way that refuses more.
 */
static void
add_role(StatementParser *parser, Str resource)
{
	PolicyStatement *statement = parser->statement;
	bool by_path;

	resource = arn_without_path(resource, &by_path);
	if (!by_path || statement->denies != statement->roles.negated)
		selector_add(&statement->roles, resource, parser->options);
}

static void
add_resource(StatementParser *parser, Str text)
{
	PolicyStatement *statement = parser->statement;
	bool on_tables = !selector_is_empty(&statement->actions);
	bool on_roles = statement->sts_actions != 0;
	bool is_any = str_is(text, "*");
	Arn arn = {STR(""), text};

	if (!is_any && !(arn_parse(text, &arn) && is_service_name(arn.service)) &&
		(on_tables || on_roles))
		refuse_resource(text);

	if (str_equal_folded(arn.service, STR("dynamodb")) && !on_tables &&
		statement->denies)
		policy_refuse("a Deny names \"%s\", but none of DynamoDB's actions",
					  exception_excerpt(text));
	if (on_tables &&
		(is_any || str_equal_folded(arn.service, STR("dynamodb"))))
		add_table(parser, text, arn.resource);
	else if (parser->kind == POLICY_RESOURCE)
		refuse_resource(text);

	if (on_roles && (is_any || str_equal_folded(arn.service, STR("iam"))))
	{
		if (arn.resource.len == 0)
			policy_refuse("resource \"%s\" is not of the form "
						  "arn:aws:iam::ACCOUNT:role/NAME",
						  exception_excerpt(text));
		add_role(parser, arn.resource);
	}
}

static void
parse_resources(StatementParser *parser, const Json *json)
{
	PolicyStatement *statement = parser->statement;
	List *texts = selector_strings(&statement->resources, json, "Resource");
	int classes = classes_covered(&statement->actions);
	ListCell *cell;

	statement->roles.negated = statement->resources.negated;
	foreach(cell, texts)
		add_resource(parser, *(Str *) lfirst(cell));
	if (statement->resources.negated &&
		!selector_is_empty(&statement->actions))
		statement->wildcard = exception_excerpt(*(Str *) linitial(texts));

	if (selector_is_empty(&statement->roles))
		statement->sts_actions = 0;
	if (selector_is_empty(&statement->resources))
	{
		/* DynamoDB's actions on another service's resources are a mistake. */
		if (!parser->names_other_actions && !statement->actions.negated &&
			classes != 1 << CLASS_UNSERVED)
			refuse_resource(*(Str *) linitial(texts));
		statement->actions = (Selector){0};
	}
	if (!statement->denies && (classes & ~HARMLESS_CLASSES) == 0)
	{
		statement->tables = NIL;
		statement->wildcard = NULL;
	}
}

/* Returns NULL if the statement has no effect here. */
static PolicyStatement *
parse_statement(const Json *json, PolicyKind kind, int options)
{
	PolicyStatement *statement = palloc0(sizeof(PolicyStatement));
	StatementParser parser = {kind, options, statement};

	check_elements(json, "a statement",
				   ELEMENTS("Sid", "Effect", "Action", "NotAction", "Resource",
							"NotResource", "Condition",
							kind == POLICY_RESOURCE ? "Principal" : NULL,
							"NotPrincipal"));
	statement->denies = element_is(json, "Effect", "Deny");
	if (!statement->denies && !element_is(json, "Effect", "Allow"))
		policy_refuse("Effect must be Allow or Deny");

	if (kind == POLICY_RESOURCE)
		statement->principals = principals_parse(json, statement->denies);

	/* An Allow of a whole account leaves everything to its roles' policies. */
	if (kind == POLICY_RESOURCE && !statement->denies &&
		statement->principals->named == NIL &&
		!statement->principals->everyone)
		return NULL;

	parse_actions(&parser, json);
	parse_resources(&parser, json);
	if (selector_is_empty(&statement->actions) && statement->sts_actions == 0)
		return NULL;
	if (json_get(json, "Condition") != NULL)
		statement->conditions = conditions_parse(json_get(json, "Condition"),
												 options);
	return statement;
}

List *
document_parse(const Json *document, PolicyKind kind)
{
	const Json *given;
	List *statements = NIL;
	int options = PATTERN_VARIABLES;
	bool is_list;

	check_elements(document, "the document",
				   ELEMENTS("Version", "Id", "Statement"));

	/*
	 * In the older version a variable is plain text, which no author means, so
	 * variables are refused.
	 */
	if (json_get(document, "Version") == NULL ||
		element_is(document, "Version", "2008-10-17"))
		options = 0;
	else if (!element_is(document, "Version", "2012-10-17"))
		policy_refuse("Version must be 2012-10-17 or 2008-10-17");

	given = json_get(document, "Statement");
	is_list = given != NULL && given->kind == JSON_ARRAY;
	if (given == NULL || (is_list && given->count == 0))
		policy_refuse("the document has no Statement");
	for (int i = 0; i < (is_list ? given->count : 1); i++)
	{
		PolicyStatement *statement =
			parse_statement(is_list ? given->elements[i] : given, kind,
							options);

		if (statement != NULL)
			statements = lappend(statements, statement);
	}
	return statements;
}

const Json *
document_read(Str text)
{
	const Json *document = json_try_read(text);

	if (document == NULL)
		policy_refuse("the document is not JSON");
	return document;
}
