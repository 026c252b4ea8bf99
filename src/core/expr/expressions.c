/* Compiles a request's expressions, or its legacy parameters. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "core/expr/expressions.h"
#include "core/expr/legacy.h"
#include "core/expr/parser.h"
#include "core/util/exception.h"
#include "core/messages/expressions.h"
#include "core/util/dialect.h"

typedef struct Parameter
{
	const char *name;
	int kinds; /* of the operations that may have it */
} Parameter;

/* Both are in the order of DynamoDB's messages. */
static const Parameter expression_parameters[] = {
	{"ProjectionExpression", EXPR_PROJECTION},
	{"UpdateExpression", EXPR_UPDATE},
	{"ConditionExpression", EXPR_CONDITION},
	{"FilterExpression", EXPR_FILTER},
	{"KeyConditionExpression", EXPR_KEY_CONDITION},
	{0},
};

static const Parameter legacy_parameters[] = {
	{"AttributesToGet", EXPR_PROJECTION},
	{"AttributeUpdates", EXPR_UPDATE},
	{"Expected", EXPR_CONDITION},
	{"ScanFilter", EXPR_FILTER},
	{"QueryFilter", EXPR_FILTER},
	{"ConditionalOperator", EXPR_CONDITION | EXPR_FILTER},
	{"KeyConditions", EXPR_KEY_CONDITION},
	{0},
};

/* The parameters of these kinds that the request has; all if it is NULL. */
static List *
find_parameters(const Parameter *parameters, const Json *request, int kinds)
{
	List *names = NIL;

	for (const Parameter *each = parameters; each->name != NULL; each++)
	{
		if ((each->kinds & kinds) != 0 &&
			(request == NULL || json_get(request, each->name) != NULL))
			names = lappend(names, (char *) each->name);
	}
	return names;
}

static char *
join(const List *names, const char *separator)
{
	StringInfoData text;
	const ListCell *cell;

	initStringInfo(&text);
	foreach(cell, names)
		appendStringInfo(&text, "%s%s", text.len > 0 ? separator : "",
						 (const char *) lfirst(cell));
	return text.data;
}

static void
refuse_stray_placeholders(const Json *request, int kinds, bool any_expression)
{
	int with_values = kinds & ~EXPR_PROJECTION;
	List *missing;

	if (!any_expression && json_get(request, "ExpressionAttributeNames"))
		validation_error(MSG_STRAY_NAMES);
	if (json_get(request, "ExpressionAttributeValues") == NULL ||
		find_parameters(expression_parameters, request, with_values) != NIL)
		return;
	if (!current_dialect->older_wording)
		validation_error(MSG_STRAY_VALUES);
	missing = find_parameters(expression_parameters, NULL, with_values);
	validation_error(MSG_STRAY_VALUES_OLDER, join(missing, " and "),
					 list_length(missing) > 1 ? "are" : "is");
}

static Expressions
compile_legacy(LegacyReader *reader, int kinds)
{
	Expressions result = {0};

	result.projection = legacy_attributes_to_get(reader);
	result.update = legacy_attribute_updates(reader);
	if (kinds & EXPR_CONDITION)
		result.condition = legacy_expected(reader);
	if (kinds & EXPR_FILTER)
		result.filter = legacy_filter(reader);
	return result;
}

static const Condition *
compile_condition(const Json *request, const char *parameter,
				  Placeholders *placeholders)
{
	const Json *text = json_get(request, parameter);

	return text ? parse_condition(parameter, text->text, placeholders) : NULL;
}

static Expressions
compile_expressions(const Json *request)
{
	Placeholders placeholders = placeholders_read(request);
	const Json *update = json_get(request, "UpdateExpression");
	const Json *projection = json_get(request, "ProjectionExpression");
	Expressions result = {.value_bytes = placeholders.values.bytes};

	if (update != NULL)
		result.update = parse_update("UpdateExpression", update->text,
									 &placeholders);
	result.condition = compile_condition(request, "ConditionExpression",
										 &placeholders);
	result.key_condition = compile_condition(request, "KeyConditionExpression",
											 &placeholders);
	result.filter = compile_condition(request, "FilterExpression",
									  &placeholders);
	if (projection != NULL)
		result.projection = parse_projection("ProjectionExpression",
											 projection->text, &placeholders);
	placeholders_require_used(&placeholders);
	return result;
}

/*
 * KeyConditions conflicts only with KeyConditionExpression: some clients
 * always send it, beside a FilterExpression or a ProjectionExpression.
 */
static void
refuse_mixture(const Json *request, int kinds, const List *current)
{
	int conflicting = json_get(request, "KeyConditionExpression") ?
						  kinds :
						  kinds & ~EXPR_KEY_CONDITION;
	List *legacy = find_parameters(legacy_parameters, request, conflicting);

	if (current != NIL && legacy != NIL)
		validation_error(MSG_MIXED_PARAMETERS, join(legacy, ", "),
						 join(current, ", "));
}

Expressions
expressions_compile(const Json *request, int kinds)
{
	List *current = find_parameters(expression_parameters, request, kinds);
	LegacyReader legacy = legacy_start(request);
	Expressions result = {0};

	refuse_mixture(request, kinds, current);
	if ((kinds & EXPR_IN_TRANSACTION) == 0)
		refuse_stray_placeholders(request, kinds, current != NIL);

	if (current != NIL)
		result = compile_expressions(request);
	else if (find_parameters(legacy_parameters, request, kinds) != NIL)
		result = compile_legacy(&legacy, kinds);
	if ((kinds & EXPR_KEY_CONDITION) && result.key_condition == NULL)
		result.key_condition = legacy_key_conditions(&legacy);
	return result;
}
