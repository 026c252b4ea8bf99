/*
 * Checks a request against its shape.
 *
 * As in DynamoDB, a member of the wrong JSON kind fails at once, while broken
 * constraints are gathered into one message, except that a bad table name is
 * reported alone.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "core/item/escape.h"
#include "core/request/shape.h"
#include "core/request/table_name.h"
#include "core/util/exception.h"

#define MAX_VIOLATIONS 10
#define TABLE_ARN_MAX 1024

/* Where a value is in the request; turned into text only for a message. */
typedef struct Place
{
	const struct Place *parent;
	const Field *field;
	const Json *value;
	int position; /* in a list, from 1 */
	Str key;	  /* in a map */
} Place;

typedef struct Violations
{
	int count;
	StringInfoData text;
} Violations;

static void check_value(Violations *violations, const Place *place);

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
place_text(const Place *place)
{
	StringInfoData text;

	initStringInfo(&text);
	append_place(&text, place, true);
	return text.data;
}

/* Prints a value roughly as Java would, and cuts a long list short. */
static void
append_value(StringInfo text, const Field *field, const Json *value)
{
	const int enough = 4096;

	if (value == NULL)
		appendStringInfoString(text, "null");
	else if (value->kind == JSON_STRING || value->kind == JSON_NUMBER)
		appendStringInfoString(text, exception_excerpt(value->text));
	else if (value->kind == JSON_ARRAY && field->element != NULL)
	{
		appendStringInfoChar(text, '[');
		for (int i = 0; i < value->count && text->len < enough; i++)
		{
			appendStringInfoString(text, i > 0 ? ", " : "");
			append_value(text, field->element, value->elements[i]);
		}
		appendStringInfoChar(text, ']');
	}
	else if (field->java_class != NULL)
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
	else
		appendStringInfoString(text, value->count > 0 ? "{...}" : "{}");
}

static void
report(const Violations *violations)
{
	if (violations->count > 0)
		validation_error("%d validation error%s detected: %s",
						 violations->count, violations->count > 1 ? "s" : "",
						 violations->text.data);
}

static void
violate(Violations *violations, const Place *place, const char *constraint)
{
	StringInfo text = &violations->text;

	if (violations->count++ == 0)
		initStringInfo(text);
	else
		appendStringInfoString(text, "; ");

	appendStringInfoString(text, "Value ");
	if (place->value == NULL)
		appendStringInfoString(text, "null ");
	else if (!place->field->terse)
	{
		appendStringInfoChar(text, '\'');
		append_value(text, place->field, place->value);
		appendStringInfoString(text, "' ");
	}
	appendStringInfoString(text, "at '");
	append_place(text, place, place->field->terse && place->value != NULL);
	appendStringInfo(text, "' failed to satisfy constraint: Member must %s",
					 constraint);

	if (violations->count == MAX_VIOLATIONS)
		report(violations);
}

static void
check_range(Violations *violations, const Place *place, const char *measure,
			int64 actual, int64 min, int64 max)
{
	if (actual < min)
		violate(violations, place,
				psprintf("have %s greater than or equal to " INT64_FORMAT,
						 measure, min));
	if (max != 0 && actual > max)
		violate(violations, place,
				psprintf("have %s less than or equal to " INT64_FORMAT,
						 measure, max));
}

static void
check_length(Violations *violations, const Place *place, int64 length)
{
	check_range(violations, place, "length", length, place->field->min,
				place->field->max);
}

static int
character_count(Str text)
{
	return pg_mbstrlen_with_len(text.data, text.len) -
		   (text.len - escape_original_length(text));
}

static void
check_name(Violations *violations, const Place *place, Str name, bool or_arn)
{
	if (or_arn && (name.len == 0 || name_is_arn(name)))
	{
		check_range(violations, place, "length", name.len, 1, TABLE_ARN_MAX);
		return;
	}
	if (!name_has_legal_characters(name))
		violate(violations, place,
				"satisfy regular expression pattern: [a-zA-Z0-9_.-]+");
	check_range(violations, place, "length", name.len, TABLE_NAME_MIN,
				TABLE_NAME_MAX);
}

static void
check_enum(Violations *violations, const Place *place)
{
	const char *const *choices = place->field->choices;
	StringInfoData text;

	for (int i = 0; choices[i] != NULL; i++)
	{
		if (str_is(place->value->text, choices[i]))
			return;
	}
	initStringInfo(&text);
	for (int i = 0; choices[i] != NULL; i++)
		appendStringInfo(&text, "%s%s", i > 0 ? ", " : "", choices[i]);
	violate(violations, place,
			psprintf("satisfy enum value set: [%s]", text.data));
}

static bool
shape_has(const Field *shape, Str name)
{
	for (const Field *field = shape; field->type != FIELD_END; field++)
	{
		if (field->type == FIELD_INCLUDE ? shape_has(field->members, name) :
										   str_is(name, field->name))
			return true;
	}
	return false;
}

/* Returns how many of the shape's fields the object has. */
static int
check_fields(Violations *violations, const Place *parent, const Field *shape,
			 const Json *object)
{
	int present = 0;

	for (const Field *field = shape; field->type != FIELD_END; field++)
	{
		Place place = {parent, field};

		if (field->type == FIELD_INCLUDE)
		{
			present += check_fields(violations, parent, field->members,
									object);
			continue;
		}

		place.value = json_get(object, field->name);
		present += place.value != NULL;
		if (place.value != NULL || field->required)
			check_value(violations, &place);
		if (parent == NULL && field == shape &&
			strcmp(field->name, "TableName") == 0)
			report(violations);
	}
	return present;
}

static void
check_struct(Violations *violations, const Place *place, const Field *shape,
			 const Json *object)
{
	if (check_fields(violations, place, shape, object) == object->count)
		return;

	for (int i = 0; i < object->count; i++)
	{
		const JsonMember *member = &object->members[i];

		CHECK_FOR_INTERRUPTS();
		if (member->value->kind != JSON_NULL &&
			!shape_has(shape, member->name))
			validation_error("Unknown or unsupported parameter: %s%s%s",
							 place ? place_text(place) : "", place ? "." : "",
							 exception_excerpt(member->name));
	}
}

static void
check_parts(Violations *violations, const Place *place)
{
	const Json *value = place->value;

	check_length(violations, place, value->count);
	for (int i = 0; i < value->count; i++)
	{
		Place part = {place, place->field->element};

		CHECK_FOR_INTERRUPTS();
		if (value->kind == JSON_ARRAY)
		{
			part.position = i + 1;
			part.value = value->elements[i];
		}
		else
		{
			part.key = value->members[i].name;
			part.value = value->members[i].value;
		}
		if (place->field->type == FIELD_TABLE_MAP)
		{
			Place key = {place->parent, place->field,
						 json_new_string(part.key)};

			check_name(violations, &key, part.key, true);
		}
		if (part.value->kind == JSON_NULL)
			part.value = NULL;
		check_value(violations, &part);
	}
}

static void
expect_kind(const Place *place, bool matches, const char *kind)
{
	if (!matches)
		exception_raise(EXC_SERIALIZATION,
						"Unexpected value type in payload: %s must be %s",
						place_text(place), kind);
}

static void
check_string(Violations *violations, const Place *place)
{
	const Field *field = place->field;

	expect_kind(place, place->value->kind == JSON_STRING, "a string");
	if (field->type == FIELD_ENUM)
		check_enum(violations, place);
	else if (field->type != FIELD_STRING)
		check_name(violations, place, place->value->text,
				   field->type == FIELD_TABLE);
	else if (field->min > 0 || field->max > 0)
		check_length(violations, place, character_count(place->value->text));
}

static void
unquote_integer(Json *value)
{
	int64 integer;

	if (value->kind == JSON_STRING && value->text.len > 0 &&
		json_to_integer(&(Json){.kind = JSON_NUMBER, .text = value->text},
						&integer))
		*value = *json_new_integer(integer);
}

static void
check_value(Violations *violations, const Place *place)
{
	const Field *field = place->field;
	const Json *value = place->value;
	int64 integer = 0;

	if (value == NULL)
	{
		violate(violations, place, "not be null");
		return;
	}
	switch (field->type)
	{
		case FIELD_BOOL:
			expect_kind(place, value->kind == JSON_BOOL, "a boolean");
			break;
		case FIELD_INTEGER:
			if (field->may_be_quoted)
				unquote_integer(unconstify(Json *, value));
			expect_kind(place, json_to_integer(value, &integer), "an integer");
			check_range(violations, place, "value", integer, field->min,
						field->max);
			break;
		case FIELD_TIME:
			expect_kind(place, value->kind == JSON_NUMBER, "a number");
			break;
		case FIELD_STRING:
		case FIELD_ENUM:
		case FIELD_NAME:
		case FIELD_TABLE:
			check_string(violations, place);
			break;
		case FIELD_ITEM:
			expect_kind(place, value->kind == JSON_OBJECT, "an object");
			break;
		case FIELD_STRUCT:
			expect_kind(place, value->kind == JSON_OBJECT, "an object");
			check_struct(violations, place, field->members, value);
			break;
		case FIELD_LIST:
			expect_kind(place, value->kind == JSON_ARRAY, "an array");
			check_parts(violations, place);
			break;
		case FIELD_MAP:
		case FIELD_TABLE_MAP:
			expect_kind(place, value->kind == JSON_OBJECT, "an object");
			check_parts(violations, place);
			break;
		default:
			break;
	}
}

void
shape_validate(const Field *shape, const Json *request)
{
	Violations violations = {0};

	if (request->kind != JSON_OBJECT)
		exception_raise(EXC_SERIALIZATION,
						"Unexpected value type in payload: the request must "
						"be a JSON object");
	check_struct(&violations, NULL, shape, request);
	report(&violations);
}

void
shape_copy(const Field *shape, Json *to, const Json *from)
{
	for (const Field *field = shape; field->type != FIELD_END; field++)
	{
		if (field->type == FIELD_INCLUDE)
			shape_copy(field->members, to, from);
		else
			json_set(to, field->name, json_get(from, field->name));
	}
}
