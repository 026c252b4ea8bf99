/*
 * PartiQL's literals and parameters.
 *
 *	value = string | ["+" | "-"] number | TRUE | FALSE | NULL | "?"
 *			| "[" value, ... "]" | "<<" value, ... ">>"
 *			| "{" value ":" value, ... "}"
 */
#include "postgres.h"

#include "core/expr/check.h"
#include "core/expr/partiql_parser.h"
#include "core/item/number.h"
#include "core/item/typed.h"

bool
partiql_at_value(const Reader *reader)
{
	static const char *const starts[] = {"?", "[",	  "{",	   "<<",  "+",
										 "-", "TRUE", "FALSE", "NULL"};

	return token_is_among(&reader->next, starts, lengthof(starts)) ||
		   reader->next.kind == TOKEN_STRING ||
		   reader->next.kind == TOKEN_NUMBER;
}

static const Value *
next_parameter(Reader *reader)
{
	int n = reader->parameters_used++;
	int64 bytes_left = SUBSTITUTIONS_MAX_BYTES - reader->parameter_bytes;
	const Value *value;

	if (reader->parameters == NULL || n >= reader->parameters->count)
		validation_error(PARAMETER_COUNT_MISMATCH);
	value = typed_parse_within(reader->parameters->elements[n], &bytes_left);
	if (value == NULL && reader->in_insert)
		item_too_large();
	if (value == NULL)
		validation_error("The parameters of a statement cannot be larger than "
						 "2 MB");
	reader->parameter_bytes = SUBSTITUTIONS_MAX_BYTES - bytes_left;
	return value;
}

static const Value *
read_number(Reader *reader)
{
	bool negative = !reader_take(reader, "+") && reader_take(reader, "-");
	Str number;

	if (reader->next.kind != TOKEN_NUMBER)
		reader_fail(reader, "a value");
	number = number_parse(reader_advance(reader));
	return value_new_scalar(VALUE_N, negative ?
										 number_subtract(STR("0"), number) :
										 number);
}

/* In pairs, the result has each name followed by its value. */
static List *
read_parts(Reader *reader, const char *close, bool in_pairs)
{
	List *parts = NIL;

	if (reader_take(reader, close))
		return NIL;
	reader_descend(reader);
	do
	{
		parts = lappend(parts, (Value *) partiql_read_value(reader));
		if (in_pairs)
		{
			reader_expect(reader, ":");
			parts = lappend(parts, (Value *) partiql_read_value(reader));
		}
	} while (reader_take(reader, ","));
	reader_ascend(reader);
	reader_expect(reader, close);
	return parts;
}

static const Value *
make_list(const List *parts)
{
	Value *list = value_new(VALUE_L, list_length(parts));

	for (int i = 0; i < list->count; i++)
		list->elements[i] = list_nth(parts, i);
	return list;
}

static const Value *
make_set(const List *parts)
{
	ValueType type;
	Value *set;

	if (parts == NIL)
		validation_error("Empty bags are not supported");
	type = ((const Value *) linitial(parts))->type;
	if (!type_is_scalar(type))
		validation_error("Unsupported data type in Bag. DynamoDB only "
						 "supports either numbers or strings in bags");

	set = value_new(VALUE_SS + type, list_length(parts));
	for (int i = 0; i < set->count; i++)
	{
		const Value *member = list_nth(parts, i);

		if (member->type != type)
			validation_error("The members of a bag must be of one type");
		set->members[i] = member->text;
	}
	if (!set_sort(set))
		invalid_parameter("Input collection contains duplicates");
	return set;
}

static const Value *
make_map(const List *parts)
{
	int count = list_length(parts) / 2;
	Value *map = value_new(VALUE_M, count);

	for (int i = 0; i < count; i++)
	{
		const Value *name = list_nth(parts, 2 * i);

		if (name->type != VALUE_S)
			validation_error("The names in a tuple must be strings");
		attribute_name_check(name->text);
		map->attributes[i] = (NamedValue){name->text,
										  list_nth(parts, 2 * i + 1)};
	}
	map_sort(map);
	if (map->count < count)
		validation_error("The names in a tuple must be distinct");
	return map;
}

const Value *
partiql_read_value(Reader *reader)
{
	if (reader->next.kind == TOKEN_STRING)
		return value_new_scalar(VALUE_S, reader_advance(reader));
	if (reader_take(reader, "?"))
		return next_parameter(reader);
	if (reader_take(reader, "["))
		return make_list(read_parts(reader, "]", false));
	if (reader_take(reader, "<<"))
		return make_set(read_parts(reader, ">>", false));
	if (reader_take(reader, "{"))
		return make_map(read_parts(reader, "}", true));
	if (reader_take(reader, "TRUE"))
		return value_new_flag(VALUE_BOOL, true);
	if (reader_take(reader, "FALSE"))
		return value_new_flag(VALUE_BOOL, false);
	if (reader_take(reader, "NULL"))
		return value_new_flag(VALUE_NULL, true);
	return read_number(reader);
}
