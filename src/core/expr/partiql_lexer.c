/* Reads a PartiQL statement, token by token. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/scansup.h"

#include "core/expr/partiql_lexer.h"
#include "core/item/big_decimal.h"
#include "core/expr/partiql_reserved.h"

#define NESTING_MAX 300

/* DynamoDB does not say what is wrong, so only SQL's callers learn that. */
static NORETURN void
refuse_token(const char *hint)
{
	ereport(ERROR, errexception(EXC_VALIDATION, MSG_MALFORMED),
			errhint("%s", hint));
}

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
				refuse_token("A comment is not closed.");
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
			refuse_token("A quote is not closed.");
		at++;
	}
	return at;
}

static const char *
skip_number(const char *start, const char *end)
{
	const char *at = skip_while(start, end, is_digit);

	if (looking_at(at, end, "."))
		at = skip_while(at + 1, end, is_digit);
	if (!looking_at(at, end, "e") && !looking_at(at, end, "E"))
		return at;

	at++;
	at += looking_at(at, end, "+") || looking_at(at, end, "-");
	if (at == end || !is_digit(*at))
		refuse_token("A number's exponent has no digits.");
	at = skip_while(at, end, is_digit);
	if (!big_decimal_fits((Str){start, (int) (at - start)}))
		refuse_token("A number's exponent is out of range.");
	return at;
}

static const char *
skip_symbol(const char *at, const char *end)
{
	static const char *const pairs[] = {"<>", "!=", "<=", ">=",
										"<<", ">>", "||"};

	for (int i = 0; i < (int) lengthof(pairs); i++)
	{
		if (looking_at(at, end, pairs[i]))
			return at + 2;
	}
	if (*at == '\0' || strchr("()[]{},.:;?+-*/%<>=@", *at) == NULL)
		refuse_token(psprintf("The character \"%.*s\" must be inside quotes.",
							  (int) (skip_character(at, end) - at), at));
	return at + 1;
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
reader_start(Str text)
{
	Reader reader = {text, {.text = {text.data, 0}}};
	Reader ahead;

	reader.next = reader_peek(&reader);
	for (ahead = reader; ahead.next.kind != TOKEN_END;)
		ahead.next = reader_peek(&ahead);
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

bool
reader_at_end(const Reader *reader)
{
	return reader->next.kind == TOKEN_END ||
		   (token_is(&reader->next, ";") &&
			reader_peek(reader).kind == TOKEN_END);
}

static bool
is_keyword(const Token *token)
{
	return token->kind == TOKEN_WORD && partiql_is_reserved(token->text);
}

static bool
is_operator(const Token *token)
{
	static const char *const operators[] = {
		"AND",	 "OR",	   "NOT",		"IS", "IN", "LIKE", "BETWEEN",
		"UNION", "EXCEPT", "INTERSECT", "=",  "<>", "!=",	"<",
		"<=",	 ">",	   ">=",		"/",  "%",	"||",
	};

	return token_is_among(token, operators, lengthof(operators));
}

bool
reader_at_name(const Reader *reader)
{
	return reader->next.kind == TOKEN_QUOTED_NAME ||
		   (reader->next.kind == TOKEN_WORD && !is_keyword(&reader->next));
}

bool
reader_at_call(const Reader *reader)
{
	Token after = reader_peek(reader);

	return reader->next.kind == TOKEN_WORD && token_is(&after, "(") &&
		   !is_operator(&reader->next);
}

static const char *
term_error(const Reader *reader)
{
	if (is_operator(&reader->next))
		return MSG_UNEXPECTED_OPERATOR;
	return is_keyword(&reader->next) ? MSG_UNEXPECTED_KEYWORD :
									   MSG_UNEXPECTED_TERM;
}

Str
reader_name(Reader *reader, const char *otherwise)
{
	if (!reader_at_name(reader))
		reader_malformed(reader, otherwise ? otherwise : term_error(reader));
	return reader_advance(reader);
}

/* Lines and columns count from 1, and columns are in characters. */
static char *
line_and_column(const Reader *reader, const Token *token)
{
	const char *line = reader->text.data;
	int line_number = 1;

	for (const char *at = line; at < token->text.data; at++)
	{
		if (*at == '\n')
		{
			line = at + 1;
			line_number++;
		}
	}
	return psprintf("%d:%d", line_number,
					pg_mbstrlen_with_len(line,
										 (int) (token->text.data - line)) +
						1);
}

char *
reader_locate(const Reader *reader, const Token *token)
{
	return psprintf("%s:%d", line_and_column(reader, token),
					pg_mbstrlen_with_len(token->text.data, token->text.len));
}

static char *
describe_next(const Reader *reader)
{
	const Token *token = &reader->next;

	if (token->kind == TOKEN_END)
		return pstrdup("end of statement");
	return psprintf("%s %s at %s", is_keyword(token) ? "keyword" : "token",
					exception_excerpt(token->text),
					line_and_column(reader, token));
}

void
reader_malformed(const Reader *reader, const char *message)
{
	ereport(ERROR, errexception(EXC_VALIDATION, MSG_MALFORMED "%s", message),
			errhint("Reading stopped at the %s.%s", describe_next(reader),
					is_keyword(&reader->next) ?
						" To use a keyword as a name, put it in double "
						"quotes." :
						""));
}

void
reader_fail(const Reader *reader, const char *expected)
{
	validation_error(MSG_MALFORMED "Unexpected %s, expected %s",
					 describe_next(reader), expected);
}

void
reader_descend(Reader *reader)
{
	check_stack_depth();
	if (++reader->depth > NESTING_MAX)
		validation_error(MSG_MALFORMED "More than %d levels of nesting",
						 NESTING_MAX);
}

void
reader_ascend(Reader *reader)
{
	reader->depth--;
}
