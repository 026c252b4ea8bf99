/*
 * PartiQL's literals and parameters.
 *
 *	value = string | ["+" | "-"] number | TRUE | FALSE | NULL | "?"
 *			| "[" value, ... "]" | "<<" value, ... ">>"
 *			| "{" value ":" value, ... "}"
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "core/expr/check.h"
#include "core/expr/partiql_number.h"
#include "core/expr/partiql_parser.h"
#include "core/item/number.h"
#include "core/item/typed.h"
#include "core/util/catch.h"
#include "core/messages/values.h"

/* Where a value is inside its literal, for errors.  NULL is the root. */
typedef struct LiteralPlace
{
	const struct LiteralPlace *parent;
	PathStep step;
} LiteralPlace;

static const Value *read_value(Reader *reader, const LiteralPlace *place);

/* Returns a value that stands in for one whose error was deferred. */
static const Value *
stand_in(void)
{
	return value_new_flag(VALUE_NULL, true);
}

static char *
place_to_text(const LiteralPlace *place)
{
	List *outermost_first = NIL;
	StringInfoData text;
	const ListCell *cell;

	for (; place != NULL; place = place->parent)
		outermost_first = lcons((PathStep *) &place->step, outermost_first);

	initStringInfo(&text);
	appendStringInfoString(&text, "root");
	foreach(cell, outermost_first)
	{
		const PathStep *step = lfirst(cell);

		if (step_is_index(*step))
			appendStringInfo(&text, "[%d]", step->index);
		else
			appendStringInfo(&text, ".%.*s", STR_ARG(step->name));
	}
	return exception_excerpt((Str){text.data, text.len});
}

List *
partiql_parse_parameters(Str text, const Json *parameters, int64 *bytes)
{
	int64 bytes_left = SUBSTITUTIONS_MAX_BYTES;
	List *values = NIL;

	if (parameters == NULL)
		return NIL;
	if (parameters->count > text.len)
		validation_error(MSG_PARAMETER_COUNT);

	/* With no room from the start, all are checked but none is expanded. */
	if (typed_min_size(parameters) > bytes_left)
		bytes_left = -1;
	for (int i = 0; i < parameters->count; i++)
	{
		const Json *parameter = parameters->elements[i];

		partiql_check_numbers(parameter);
		values = lappend(values,
						 (Value *) typed_parse_within(parameter, &bytes_left));
	}
	*bytes += SUBSTITUTIONS_MAX_BYTES - bytes_left;
	return values;
}

void
partiql_check_parameters(Str text, const Json *parameters)
{
	(void) partiql_parse_parameters(text, parameters, &(int64){0});
}

bool
partiql_at_value(const Reader *reader)
{
	static const char *const starts[] = {"?", "[",	  "{",	   "<<",  "+",
										 "-", "TRUE", "FALSE", "NULL"};

	return token_is_among(&reader->next, starts, lengthof(starts)) ||
		   reader->next.kind == TOKEN_STRING ||
		   reader->next.kind == TOKEN_NUMBER;
}

/* The caller compares parameters_used with the number given. */
static const Value *
next_parameter(Reader *reader)
{
	int n = reader->parameters_used++;
	const Value *value;

	if (n >= list_length(reader->parameters))
		return stand_in();
	value = list_nth(reader->parameters, n);
	if (value == NULL && reader->in_insert)
		item_too_large();
	if (value == NULL)
		validation_error("The parameters of a statement cannot be larger than "
						 "2 MB");
	return value;
}

static void
make_canonical(void *number)
{
	*(Str *) number = number_parse(*(Str *) number);
}

static const Value *
read_number(Reader *reader, const LiteralPlace *place)
{
	bool negative = !reader_take(reader, "+") && reader_take(reader, "-");
	ErrorData *error;
	Str number;

	if (reader->next.kind != TOKEN_NUMBER)
		reader_fail(reader, "a value");
	number = reader_advance(reader);
	if (reader->fault != NULL)
		return stand_in();

	if ((error = catch_error(make_canonical, &number)) == NULL)
		return value_new_scalar(VALUE_N,
								negative ? number_subtract(STR("0"), number) :
										   number);
	if (!error_is_exception(error, EXC_VALIDATION))
		ReThrowError(error);
	reader_defer(reader, MSG_LITERAL_UNDER, exception_message(error),
				 place_to_text(place));
	return stand_in();
}

static List *
read_elements(Reader *reader, const LiteralPlace *place, const char *close)
{
	List *elements = NIL;

	if (reader_take(reader, close))
		return NIL;
	do
	{
		LiteralPlace inner = {place, {.index = list_length(elements)}};

		elements = lappend(elements, (Value *) read_value(reader, &inner));
	} while (reader_take(reader, ","));
	reader_expect(reader, close);
	return elements;
}

static const Value *
read_list(Reader *reader, const LiteralPlace *place)
{
	const List *elements = read_elements(reader, place, "]");
	Value *list = value_new(VALUE_L, list_length(elements));

	for (int i = 0; i < list->count; i++)
		list->elements[i] = list_nth(elements, i);
	return list;
}

static char *
members_to_text(const List *members)
{
	StringInfoData text;
	const ListCell *cell;

	initStringInfo(&text);
	foreach(cell, members)
		appendStringInfo(&text, "%s%.*s",
						 foreach_current_index(cell) > 0 ? ", " : "",
						 STR_ARG(((const Value *) lfirst(cell))->text));
	return exception_excerpt((Str){text.data, text.len});
}

static void
check_members(Reader *reader, const List *members)
{
	const ListCell *cell;

	if (members == NIL)
		reader_defer(reader, MSG_EMPTY_BAG);
	foreach(cell, members)
	{
		ValueType type = ((const Value *) lfirst(cell))->type;

		if (!type_is_scalar(type))
			reader_defer(reader, MSG_BAG_MEMBER_TYPE);
		if (type != ((const Value *) linitial(members))->type)
			reader_defer(reader, "The members of a bag must be of one type");
	}
}

static const Value *
read_set(Reader *reader, const LiteralPlace *place)
{
	const List *members = read_elements(reader, place, ">>");
	Value *set;

	check_members(reader, members);
	if (members == NIL || reader->fault != NULL)
		return stand_in();

	set = value_new(VALUE_SS + ((const Value *) linitial(members))->type,
					list_length(members));
	for (int i = 0; i < set->count; i++)
		set->members[i] = ((const Value *) list_nth(members, i))->text;
	if (!set_sort(set))
		reader_defer(reader, MSG_REPEATED_STRING, members_to_text(members));
	return set;
}

static NamedValue *
read_pair(Reader *reader, const LiteralPlace *place)
{
	const Value *name = read_value(reader, place);
	NamedValue *pair = palloc(sizeof(NamedValue));

	/* Each attribute of an item to insert is a root of its own. */
	bool is_root = reader->in_insert && reader->depth == 1;

	if (name->type == VALUE_S)
		attribute_name_check(name->text);
	else
		reader_defer(reader, "The names in a tuple must be strings");
	reader_expect(reader, ":");

	pair->name = name->type == VALUE_S ? name->text : STR("");
	pair->value = read_value(reader, is_root ?
										 NULL :
										 &(LiteralPlace){place, {pair->name}});
	return pair;
}

static const Value *
read_map(Reader *reader, const LiteralPlace *place)
{
	List *pairs = NIL;
	Value *map;

	if (!reader_take(reader, "}"))
	{
		do
			pairs = lappend(pairs, read_pair(reader, place));
		while (reader_take(reader, ","));
		reader_expect(reader, "}");
	}

	map = value_new(VALUE_M, list_length(pairs));
	for (int i = 0; i < map->count; i++)
		map->attributes[i] = *(NamedValue *) list_nth(pairs, i);
	map_sort(map);
	if (map->count < list_length(pairs))
		reader_defer(reader, "The names in a tuple must be distinct");
	return map;
}

static const Value *
read_nested(Reader *reader, const LiteralPlace *place,
			const Value *(*read_rest)(Reader *reader,
									  const LiteralPlace *place))
{
	const Value *value;

	reader_descend(reader);
	value = read_rest(reader, place);
	reader_ascend(reader);
	return value;
}

static const Value *
refuse_call(Reader *reader, const LiteralPlace *place)
{
	reader_defer(reader, MSG_CALL_IN_LITERAL,
				 partiql_function_name(&reader->next), place_to_text(place),
				 reader_locate(reader, &reader->next));
	(void) partiql_read_arguments(reader);
	return stand_in();
}

static const Value *
read_value(Reader *reader, const LiteralPlace *place)
{
	if (reader->next.kind == TOKEN_STRING)
		return value_new_scalar(VALUE_S, reader_advance(reader));
	if (reader_take(reader, "?"))
		return next_parameter(reader);
	if (reader_take(reader, "["))
		return read_nested(reader, place, read_list);
	if (reader_take(reader, "<<"))
		return read_nested(reader, place, read_set);
	if (reader_take(reader, "{"))
		return read_nested(reader, place, read_map);
	if (reader_take(reader, "TRUE"))
		return value_new_flag(VALUE_BOOL, true);
	if (reader_take(reader, "FALSE"))
		return value_new_flag(VALUE_BOOL, false);
	if (reader_take(reader, "NULL"))
		return value_new_flag(VALUE_NULL, true);
	if (reader_at_call(reader))
		return refuse_call(reader, place);
	return read_number(reader, place);
}

const Value *
partiql_read_value(Reader *reader)
{
	return read_value(reader, NULL);
}
