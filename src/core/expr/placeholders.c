/* ExpressionAttributeNames and ExpressionAttributeValues. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "core/expr/check.h"
#include "core/expr/lexer.h"
#include "core/expr/placeholders.h"
#include "core/item/typed.h"
#include "core/util/catch.h"
#include "core/util/exception.h"
#include "core/messages/expressions.h"
#include "core/util/dialect.h"

#define KEY_MAX_BYTES 255

static void
check_key(const char *parameter, Str key, TokenKind kind)
{
	Token token = token_scan(key);

	if (key.len > KEY_MAX_BYTES)
		validation_error(MSG_PLACEHOLDER_TOO_LONG, parameter, key.len);
	if (token.kind != kind || token.text.len != key.len)
		validation_error(MSG_PLACEHOLDER_SYNTAX, parameter, STR_ARG(key));
}

/* Subtracts the size, and returns NULL if that leaves less than 0. */
static const Value *
parse_content(const Json *json, TokenKind kind, int64 *bytes_left)
{
	if (kind == TOKEN_VALUE_PLACEHOLDER)
		return typed_parse_operand(json, bytes_left);
	if (json->text.len == 0)
		validation_error(MSG_PLACEHOLDER_EMPTY_NAME);
	attribute_name_check(json->text);
	*bytes_left -= scalar_size(VALUE_S, json->text);
	return *bytes_left >= 0 ? value_new_scalar(VALUE_S, json->text) : NULL;
}

/*
 * Raises the caught error again, saying which placeholder it is about.  The
 * newer validation layer does not say so of a value, but SQL can.
 */
static NORETURN void
blame_placeholder(ErrorData *error, const char *parameter, TokenKind kind,
				  Str key)
{
	if (!error_is_exception(error, EXC_VALIDATION))
		ReThrowError(error);
	if (kind == TOKEN_NAME_PLACEHOLDER || current_dialect->older_wording)
		exception_reword(error,
						 psprintf(MSG_PLACEHOLDER_VALUE, parameter,
								  exception_message(error), STR_ARG(key)));
	else
		error->detail = psprintf("The value is that of %.*s.", STR_ARG(key));
	ReThrowError(error);
}

typedef struct MapReader
{
	Value *map;
	const Json *given;
	TokenKind kind;
	int64 *bytes_left;
	int done;
} MapReader;

static void
read_members(void *context)
{
	MapReader *reader = context;

	for (; reader->done < reader->given->count; reader->done++)
	{
		const JsonMember *member = &reader->given->members[reader->done];
		const Value *value;

		CHECK_FOR_INTERRUPTS();
		*reader->bytes_left -= member->name.len;
		value = parse_content(member->value, reader->kind, reader->bytes_left);
		if (value != NULL)
			reader->map->attributes[reader->done] = (NamedValue){member->name,
																 value};
	}
}

/* The map is unusable if this leaves less than 0 bytes. */
static void
fill_map(const char *parameter, Value *map, const Json *given, TokenKind kind,
		 int64 *bytes_left)
{
	MapReader reader = {map, given, kind, bytes_left};
	ErrorData *error = catch_error(read_members, &reader);

	if (error != NULL)
		blame_placeholder(error, parameter, kind,
						  given->members[reader.done].name);
	if (*bytes_left >= 0)
		map_sort(map);
}

static PlaceholderMap
read_map(const Json *request, const char *parameter, TokenKind kind,
		 int64 bytes_allowed)
{
	const Json *given = json_get(request, parameter);
	PlaceholderMap result = {parameter};
	int64 bytes_left = bytes_allowed;

	if (given == NULL)
		return result;
	if (given->count == 0)
		validation_error(MSG_NO_PLACEHOLDERS, parameter);
	for (int i = 0; i < given->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		check_key(parameter, given->members[i].name, kind);
	}

	/* Values that are sure to be too large are only checked. */
	if (kind == TOKEN_VALUE_PLACEHOLDER && typed_min_size(given) > bytes_left)
		bytes_left = -1;

	result.map = value_new(VALUE_M, given->count);
	result.used = palloc0(given->count * sizeof(bool));
	fill_map(parameter, result.map, given, kind, &bytes_left);
	result.bytes = bytes_allowed - bytes_left;
	return result;
}

Placeholders
placeholders_read(const Json *request)
{
	Placeholders all;

	all.names = read_map(request, "ExpressionAttributeNames",
						 TOKEN_NAME_PLACEHOLDER, SUBSTITUTIONS_MAX_BYTES);
	all.values = read_map(request, "ExpressionAttributeValues",
						  TOKEN_VALUE_PLACEHOLDER,
						  SUBSTITUTIONS_MAX_BYTES - all.names.bytes);
	if (all.names.bytes + all.values.bytes > SUBSTITUTIONS_MAX_BYTES)
		validation_error(MSG_PLACEHOLDERS_TOO_LARGE);
	return all;
}

const Value *
placeholder_use(PlaceholderMap *map, Str key)
{
	const NamedValue *found = map->map ? map_find(map->map, key) : NULL;

	if (found == NULL)
		return NULL;
	map->used[found - map->map->attributes] = true;
	return found->value;
}

static void
require_used(const PlaceholderMap *map)
{
	StringInfo unused = NULL;

	for (int i = 0; map->map != NULL && i < map->map->count; i++)
	{
		if (map->used[i])
			continue;
		unused = unused ? unused : makeStringInfo();
		appendStringInfo(unused, "%s%.*s", unused->len > 0 ? ", " : "",
						 STR_ARG(map->map->attributes[i].name));
	}
	if (unused != NULL)
		validation_error(MSG_PLACEHOLDERS_UNUSED, map->parameter,
						 exception_excerpt((Str){unused->data, unused->len}));
}

void
placeholders_require_used(const Placeholders *placeholders)
{
	require_used(&placeholders->names);
	require_used(&placeholders->values);
}
