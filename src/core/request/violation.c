/*
 * The constraints that a request breaks, and the error that lists them.
 *
 * DynamoDB checks a request in stages, and reports only what the first stage
 * to fail has found.  We check everything in one pass, so each violation
 * records the stage that would have found it.
 */
#include "postgres.h"

#include "core/messages/requests.h"
#include "core/request/violation.h"
#include "core/util/exception.h"
#include "core/item/json_text.h"

#define MAX_VIOLATIONS 10

/* A quoted list or map is cut short after this many bytes. */
#define QUOTE_MAX_BYTES 4096

typedef struct Violation
{
	ViolationKind kind;
	int stage;
	int order; /* within the stage */
	char *text;
} Violation;

static void
append_member_name(StringInfo text, const char *name, bool keep_capital)
{
	appendStringInfo(text, "%c%s",
					 keep_capital ? name[0] : pg_ascii_tolower(name[0]),
					 name + 1);
}

static void
append_place(StringInfo text, const Place *place, bool keep_capitals)
{
	if (place->parent != NULL)
	{
		append_place(text, place->parent, keep_capitals);
		appendStringInfoChar(text, '.');
	}
	if (place->field->name != NULL)
		append_member_name(text, place->field->name, keep_capitals);
	else if (place->position > 0)
		appendStringInfo(text, "%d.member", place->position);
	else
		appendStringInfo(text, "%s.member", exception_excerpt(place->key));
}

static char *
spell_place(const Place *place, bool keep_capitals)
{
	StringInfoData text;

	initStringInfo(&text);
	append_place(&text, place, keep_capitals);
	return text.data;
}

char *
place_text(const Place *place)
{
	return spell_place(place, true);
}

bool
place_is_table_name(const Place *place)
{
	return place->parent == NULL &&
		   strcmp(place->field->name, "TableName") == 0;
}

static void append_value(StringInfo text, const Field *field,
						 const Json *value);

static void
append_struct(StringInfo text, const Field *field, const Json *value)
{
	appendStringInfo(text, "%s(", field->java_class);
	for (const Field *member = field->members; member->name; member++)
	{
		appendStringInfoString(text, member > field->members ? ", " : "");
		append_member_name(text, member->name, false);
		appendStringInfoChar(text, '=');
		append_value(text, member, json_get(value, member->name));
	}
	appendStringInfoChar(text, ')');
}

/* An element of NULL leaves out the values, such as those of an item. */
static void
append_parts(StringInfo text, const Field *element, const Json *value)
{
	bool is_list = value->kind == JSON_ARRAY;

	appendStringInfoChar(text, is_list ? '[' : '{');
	for (int i = 0; i < value->count && text->len < QUOTE_MAX_BYTES; i++)
	{
		appendStringInfoString(text, i > 0 ? ", " : "");
		if (!is_list)
			appendStringInfo(text,
							 "%s=", exception_excerpt(value->members[i].name));
		if (element == NULL)
			appendStringInfoString(text, "...");
		else
			append_value(text, element,
						 is_list ? value->elements[i] :
								   value->members[i].value);
	}
	appendStringInfoChar(text, is_list ? ']' : '}');
}

/* Prints a value roughly as Java would.  Its kind may not fit its field. */
static void
append_value(StringInfo text, const Field *field, const Json *value)
{
	if (value == NULL || value->kind == JSON_NULL)
		appendStringInfoString(text, "null");
	else if (value->kind == JSON_BOOL)
		appendStringInfoString(text, value->boolean ? "true" : "false");
	else if (value->kind == JSON_STRING || value->kind == JSON_NUMBER)
		appendStringInfoString(text, exception_excerpt(value->text));
	else if (field->java_class != NULL)
		append_struct(text, field, value);
	else
		append_parts(text, field->element, value);
}

static char *
quote_value(Layer layer, const Place *place)
{
	StringInfoData text;

	if (place->value == NULL)
		return "null ";
	initStringInfo(&text);
	if (layer == LAYER_NEWER && place->value->kind == JSON_OBJECT)
	{
		json_write(&text, place->value);
		return psprintf("'%s' ",
						exception_excerpt((Str){text.data, text.len}));
	}
	append_value(&text, place->field, place->value);
	return psprintf("'%s' ", text.data);
}

static char *
describe(Layer layer, const Place *place, ViolationKind kind,
		 const char *constraint)
{
	if (layer == LAYER_NEWER && place->field->unnamed)
		return psprintf(MSG_UNNAMED_VIOLATION, constraint);
	if (layer == LAYER_NEWER && kind == VIOLATES_BOUND)
		return psprintf(MSG_VIOLATION, "", place_text(place), constraint);
	return psprintf(MSG_VIOLATION, quote_value(layer, place),
					spell_place(place, false), constraint);
}

static int
stage_of(Layer layer, const Place *place, ViolationKind kind)
{
	if (layer == LAYER_NEWER)
		return kind == VIOLATES_BOUND ? 0 : 1 + (kind != VIOLATES_TABLE_NAME);
	if (layer == LAYER_OLDER && place_is_table_name(place))
		return 0;
	return kind == VIOLATES_TABLE_NAME || kind == VIOLATES_TABLE_KEYS ? 2 : 1;
}

/*
 * Violations are in the order of the shape, unless the fallback has another.
 */
static int
order_of(const Violations *violations, const Place *place)
{
	const char *const *members = violations->validation->fallback_order;
	int position = 0;

	while (place->parent != NULL)
		place = place->parent;
	while (violations->layer == LAYER_FALLBACK && members != NULL &&
		   members[position] != NULL &&
		   strcmp(members[position], place->field->name) != 0)
		position++;
	return position * MAX_VIOLATIONS + list_length(violations->found);
}

void
violation_add(Violations *violations, const Place *place, ViolationKind kind,
			  const char *constraint)
{
	Violation *violation = palloc(sizeof(Violation));
	Layer layer = violations->layer;

	*violation = (Violation){kind, stage_of(layer, place, kind),
							 order_of(violations, place),
							 describe(layer, place, kind, constraint)};
	violations->found = lappend(violations->found, violation);
	violations->lacks_member |= place->value == NULL;
	if (list_length(violations->found) == MAX_VIOLATIONS)
		violations_report(violations);
}

static int
compare_violations(const ListCell *left, const ListCell *right)
{
	const Violation *a = lfirst(left);
	const Violation *b = lfirst(right);

	return a->stage != b->stage ? a->stage - b->stage : a->order - b->order;
}

static bool
stands_alone(const Violations *violations, const Violation *first)
{
	if (violations->layer != LAYER_NEWER)
		return false;
	if (first->kind == VIOLATES_TABLE_NAME)
		return !violations->validation->reports_whole_name;
	return first->kind == VIOLATES_BOUND ||
		   violations->validation->reports_one_member;
}

void
violations_report(const Violations *violations)
{
	const Violation *first;
	StringInfoData text;
	int count = 0;
	ListCell *cell;

	list_sort(violations->found, compare_violations);
	first = linitial(violations->found);
	initStringInfo(&text);
	foreach(cell, violations->found)
	{
		const Violation *violation = lfirst(cell);

		if (count > 0 && (violation->stage != first->stage ||
						  stands_alone(violations, first)))
			break;
		appendStringInfo(&text, "%s%s", count++ > 0 ? "; " : "",
						 violation->text);
	}
	validation_error(MSG_VIOLATIONS, count, count > 1 ? "s" : "", text.data);
}
