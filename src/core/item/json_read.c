/*
 * Reads JSON text, with PostgreSQL's lexer.
 *
 * The lexer only checks strings, so that most can stay where they are.  One
 * with escapes is lexed again by itself, once its \u0000 and \u0001 have been
 * rewritten to the stored form.  pg_parse_json() would copy every string, and
 * refuse \u0000.
 */
#include "postgres.h"

#include "common/jsonapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/item/json_arena.h"
#include "core/item/json_string.h"
#include "core/item/json_text.h"
#include "core/item/value.h"
#include "core/util/catch.h"
#include "core/util/exception.h"

/* More than any legal request has; bounds the tree's memory. */
#define JSON_MAX_VALUES 4000000

/*
 * An array's element that is no string or object, as in [0,0] or [[],[]], has
 * the shortest text for its node.  No request has such elements, and an item
 * in plain JSON has fewer of them than it has bytes.
 */
#define JSON_MAX_PLAIN_ELEMENTS ITEM_MAX_BYTES

typedef struct JsonTextReader
{
	JsonLexContext *lexer;
	JsonArena arena;
	bool token_is_plain; /* a string that is known to have no escape */
	int values;
	int plain_elements;
} JsonTextReader;

static NORETURN void
refuse(const JsonTextReader *reader)
{
	const JsonLexContext *lexer = reader->lexer;
	const char *at = lexer->token_start ? lexer->token_start :
										  lexer->input + lexer->input_length;

	exception_raise(EXC_SERIALIZATION, "Malformed JSON at byte %d",
					(int) (at - lexer->input));
}

/*
 * Steps over a string that has no escape, if one comes next.  Such strings are
 * most of a request, and PostgreSQL 15's lexer reads them a byte at a time.
 */
static inline bool
lex_plain_string(JsonLexContext *lexer)
{
	const char *end = lexer->input + lexer->input_length;
	const char *start = lexer->token_terminator;
	const char *last;

	start += start < end && *start == ' ';
	if (start == end || *start != '"')
		return false;
	last = json_skip_plain(start + 1, end);
	if (last == end || *last != '"')
		return false;
	lexer->token_type = JSON_TOKEN_STRING;
	lexer->token_start = (char *) start;
	lexer->token_terminator = (char *) last + 1;
	return true;
}

static void
advance(JsonTextReader *reader)
{
	reader->token_is_plain = lex_plain_string(reader->lexer);
	if (!reader->token_is_plain && json_lex(reader->lexer) != JSON_SUCCESS)
		refuse(reader);
}

static bool
take(JsonTextReader *reader, JsonTokenType type)
{
	if (reader->lexer->token_type != type)
		return false;
	advance(reader);
	return true;
}

static void
expect(JsonTextReader *reader, JsonTokenType type)
{
	if (!take(reader, type))
		refuse(reader);
}

static Str
current_token(const JsonTextReader *reader)
{
	const JsonLexContext *lexer = reader->lexer;

	return (Str){lexer->token_start,
				 (int) (lexer->token_terminator - lexer->token_start)};
}

static Str
unescape(const JsonTextReader *reader, Str token)
{
	static MemoryContext scratch;
	StringInfoData rewritten;
	JsonLexContext *lexer;
	MemoryContext outer;
	Str result;
	int copied = 0;

	if (scratch == NULL)
		scratch = AllocSetContextCreate(TopMemoryContext, "dynamo string",
										ALLOCSET_DEFAULT_SIZES);
	MemoryContextReset(scratch);
	outer = MemoryContextSwitchTo(scratch);

	initStringInfo(&rewritten);
	for (int i = 0; i < token.len; i += token.data[i] == '\\' ? 2 : 1)
	{
		const char *at = token.data + i;

		if (at[0] != '\\' || at[1] != 'u' || memcmp(at + 2, "000", 3) != 0 ||
			(at[5] != '0' && at[5] != '1'))
			continue;
		appendBinaryStringInfo(&rewritten, token.data + copied, i - copied);
		appendStringInfoString(&rewritten, at[5] == '0' ? "\\u0001\\u0001" :
														  "\\u0001\\u0002");
		copied = i + 6;
	}
	appendBinaryStringInfo(&rewritten, token.data + copied,
						   token.len - copied);

	lexer = json_lexer_new(rewritten.data, rewritten.len, true);
	if (json_lex(lexer) != JSON_SUCCESS)
		refuse(reader);
	MemoryContextSwitchTo(outer);
	result = str_copy((Str){lexer->strval->data, lexer->strval->len});
	MemoryContextReset(scratch);
	return result;
}

static Str
read_string(JsonTextReader *reader)
{
	Str token;
	Str text;

	if (reader->lexer->token_type != JSON_TOKEN_STRING)
		refuse(reader);
	token = current_token(reader);
	text = !reader->token_is_plain && memchr(token.data, '\\', token.len) ?
			   unescape(reader, token) :
			   (Str){token.data + 1, token.len - 2};
	advance(reader);
	return text;
}

/* The rest of such a text is only checked, as its errors come first. */
static inline bool
is_overfull(const JsonTextReader *reader)
{
	return reader->plain_elements > JSON_MAX_PLAIN_ELEMENTS;
}

static Json *read_value(JsonTextReader *reader, int depth);

static void
read_members(JsonTextReader *reader, Json *object, int depth)
{
	if (take(reader, JSON_TOKEN_OBJECT_END))
		return;
	do
	{
		Str name = read_string(reader);
		Json *value;

		expect(reader, JSON_TOKEN_COLON);
		value = read_value(reader, depth + 1);
		if (!is_overfull(reader))
			json_arena_put(&reader->arena, object, name, value);
	} while (take(reader, JSON_TOKEN_COMMA));
	expect(reader, JSON_TOKEN_OBJECT_END);
}

static void
read_elements(JsonTextReader *reader, Json *array, int depth)
{
	if (take(reader, JSON_TOKEN_ARRAY_END))
		return;
	do
	{
		JsonTokenType type = reader->lexer->token_type;
		Json *value;

		reader->plain_elements += type != JSON_TOKEN_STRING &&
								  type != JSON_TOKEN_OBJECT_START;
		value = read_value(reader, depth + 1);
		if (!is_overfull(reader))
			json_append(array, value);
	} while (take(reader, JSON_TOKEN_COMMA));
	expect(reader, JSON_TOKEN_ARRAY_END);
}

/* Returns NULL if the reader was overfull already. */
static Json *
read_value(JsonTextReader *reader, int depth)
{
	JsonTokenType type = reader->lexer->token_type;
	Json discarded;
	Json *kept = is_overfull(reader) ?
					 NULL :
					 json_arena_allocate(&reader->arena, sizeof(Json));
	Json *json = kept ? kept : &discarded;

	if (depth > JSON_MAX_DEPTH)
		json_too_deep();
	if (++reader->values > JSON_MAX_VALUES)
		validation_error("The JSON has more than %d values", JSON_MAX_VALUES);
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (type == JSON_TOKEN_STRING)
		*json = (Json){JSON_STRING, .text = read_string(reader)};
	else if (take(reader, JSON_TOKEN_OBJECT_START))
	{
		*json = (Json){JSON_OBJECT, .members = NULL};
		read_members(reader, json, depth);
	}
	else if (take(reader, JSON_TOKEN_ARRAY_START))
	{
		*json = (Json){JSON_ARRAY, .elements = NULL};
		read_elements(reader, json, depth);
	}
	else if (take(reader, JSON_TOKEN_TRUE) || take(reader, JSON_TOKEN_FALSE))
		*json = (Json){JSON_BOOL, .boolean = type == JSON_TOKEN_TRUE};
	else if (take(reader, JSON_TOKEN_NULL))
		*json = (Json){JSON_NULL};
	else if (type == JSON_TOKEN_NUMBER)
	{
		*json = (Json){JSON_NUMBER, .text = current_token(reader)};
		advance(reader);
	}
	else
		refuse(reader);
	return kept;
}

Json *
json_read(Str text)
{
	JsonTextReader reader = {
		json_lexer_new((char *) text.data, text.len, false)};
	int valid = pg_encoding_verifymbstr(PG_UTF8, text.data, text.len);
	Json *json;

	if (valid < text.len)
		exception_raise(EXC_SERIALIZATION, "Invalid UTF-8 at byte %d", valid);
	advance(&reader);
	json = read_value(&reader, 1);
	if (reader.lexer->token_type != JSON_TOKEN_END)
		refuse(&reader);
	if (is_overfull(&reader))
		exception_raise(EXC_SERIALIZATION,
						"Unexpected value type in payload: more than %d "
						"elements of arrays are neither strings nor objects",
						JSON_MAX_PLAIN_ELEMENTS);
	return json;
}

typedef struct JsonReading
{
	Str text;
	Json *json;
} JsonReading;

static void
read_text(void *context)
{
	JsonReading *reading = context;

	reading->json = json_read(reading->text);
}

Json *
json_try_read(Str text)
{
	JsonReading reading = {text};
	ErrorData *error = catch_error(read_text, &reading);

	if (error != NULL && error_is_internal(error))
		ReThrowError(error);
	return reading.json;
}
