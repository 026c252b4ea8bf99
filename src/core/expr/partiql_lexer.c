/* Reads a PartiQL statement, token by token. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/scansup.h"

#include "core/expr/partiql_lexer.h"

#define NESTING_MAX 300

static bool
starts_word(char c)
{
	return is_letter(c) || c == '_' || c == '$';
}

static bool
continues_word(char c)
{
	return starts_word(c) || is_digit(c);
}

static bool
looking_at(const char *at, const char *end, const char *text)
{
	return str_starts_with((Str){at, (int) (end - at)},
						   str_from_cstring(text));
}

static bool
continues_line(char c)
{
	return c != '\n' && c != '\r';
}

static const char *
skip_space_and_comments(const char *at, const char *end)
{
	for (;;)
	{
		at = skip_while(at, end, scanner_isspace);
		if (looking_at(at, end, "--"))
			at = skip_while(at, end, continues_line);
		else if (looking_at(at, end, "/*"))
		{
			at = memmem(at + 2, end - at - 2, "*/", 2);
			if (at == NULL)
				malformed_statement("Unterminated comment");
			at += 2;
		}
		else
			return at;
	}
}

/* A doubled quote stands for itself. */
static const char *
skip_quoted(const char *at, const char *end)
{
	char quote = *at;

	while (at < end && *at == quote)
	{
		at = memchr(at + 1, quote, end - at - 1);
		if (at == NULL)
			malformed_statement("Unterminated %s",
								quote == '"' ? "identifier" : "string");
		at++;
	}
	return at;
}

static const char *
skip_number(const char *at, const char *end)
{
	at = skip_while(at, end, is_digit);
	if (looking_at(at, end, "."))
		at = skip_while(at + 1, end, is_digit);
	if (looking_at(at, end, "e") || looking_at(at, end, "E"))
	{
		at++;
		at += looking_at(at, end, "+") || looking_at(at, end, "-");
		at = skip_while(at, end, is_digit);
	}
	return at;
}

static const char *
skip_symbol(const char *at, const char *end)
{
	static const char *const pairs[] = {"<>", "!=", "<=", ">=", "<<", ">>"};

	for (int i = 0; i < (int) lengthof(pairs); i++)
	{
		if (looking_at(at, end, pairs[i]))
			return at + 2;
	}
	return skip_character(at, end);
}

Token
reader_peek(const Reader *reader)
{
	const char *end = reader->text.data + reader->text.len;
	const char *at = skip_space_and_comments(reader->next.text.data +
												 reader->next.text.len,
											 end);

	if (at == end)
		return token_between(TOKEN_END, at, at);
	if (starts_word(*at))
		return token_between(TOKEN_WORD, at,
							 skip_while(at, end, continues_word));
	if (is_digit(*at) || (*at == '.' && at + 1 < end && is_digit(at[1])))
		return token_between(TOKEN_NUMBER, at, skip_number(at, end));
	if (*at == '\'' || *at == '"')
		return token_between(*at == '"' ? TOKEN_QUOTED_NAME : TOKEN_STRING, at,
							 skip_quoted(at, end));
	return token_between(TOKEN_SYMBOL, at, skip_symbol(at, end));
}

Reader
reader_start(Str text, const Json *parameters)
{
	Reader reader = {text, {.text = {text.data, 0}}, parameters};

	reader.next = reader_peek(&reader);
	return reader;
}

static Str
unquote(Str quoted)
{
	char *text = palloc(quoted.len);
	int length = 0;

	for (int i = 1; i < quoted.len - 1; i++)
	{
		text[length++] = quoted.data[i];
		i += quoted.data[i] == quoted.data[0];
	}
	return (Str){text, length};
}

Str
reader_advance(Reader *reader)
{
	Token token = reader->next;

	reader->next = reader_peek(reader);
	return token.kind == TOKEN_STRING || token.kind == TOKEN_QUOTED_NAME ?
			   unquote(token.text) :
			   token.text;
}

bool
reader_take(Reader *reader, const char *text)
{
	if (!token_is(&reader->next, text))
		return false;
	(void) reader_advance(reader);
	return true;
}

void
reader_expect(Reader *reader, const char *text)
{
	if (!reader_take(reader, text))
		reader_fail(reader, text);
}

static bool
is_keyword(const Token *token)
{
	static const char *const keywords[] = {
		"AND",	  "AS",		   "ASC",	 "BETWEEN",	 "BY",	  "DELETE",
		"DESC",	  "FALSE",	   "FROM",	 "DISTINCT", "IN",	  "INSERT",
		"INTO",	  "IS",		   "LIMIT",	 "MISSING",	 "NOT",	  "NULL",
		"OR",	  "ORDER",	   "REMOVE", "SELECT",	 "SET",	  "TRUE",
		"UPDATE", "RETURNING", "VALUE",	 "VALUES",	 "WHERE",
	};

	return token_is_among(token, keywords, lengthof(keywords));
}

Str
reader_name(Reader *reader)
{
	if (reader->next.kind != TOKEN_QUOTED_NAME &&
		(reader->next.kind != TOKEN_WORD || is_keyword(&reader->next)))
		reader_fail(reader, "an identifier");
	return reader_advance(reader);
}

void
reader_fail(const Reader *reader, const char *expected)
{
	const Token *token = &reader->next;
	const char *line = reader->text.data;
	int line_number = 1;

	if (token->kind == TOKEN_END)
		malformed_statement("Unexpected end of statement, expected %s",
							expected);
	for (const char *at = line; at < token->text.data; at++)
	{
		if (*at == '\n')
		{
			line = at + 1;
			line_number++;
		}
	}
	malformed_statement("Unexpected %s %s at %d:%d, expected %s",
						is_keyword(token) ? "keyword" : "token",
						exception_excerpt(token->text), line_number,
						pg_mbstrlen_with_len(line,
											 (int) (token->text.data - line)) +
							1,
						expected);
}

void
reader_descend(Reader *reader)
{
	check_stack_depth();
	if (++reader->depth > NESTING_MAX)
		malformed_statement("More than %d levels of nesting", NESTING_MAX);
}

void
reader_ascend(Reader *reader)
{
	reader->depth--;
}
