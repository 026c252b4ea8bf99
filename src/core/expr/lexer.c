/* Splits an expression into tokens. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "nodes/pg_list.h"
#include "parser/scansup.h"

#include "core/expr/lexer.h"

static bool
is_word_part(char c)
{
	return is_letter(c) || is_digit(c) || c == '_';
}

const char *
skip_while(const char *at, const char *end, bool (*belongs)(char c))
{
	while (at < end && belongs(*at))
		at++;
	return at;
}

const char *
skip_character(const char *at, const char *end)
{
	return at + Min(pg_utf_mblen((const unsigned char *) at), end - at);
}

Token
token_scan(Str text)
{
	const char *end = text.data + text.len;
	const char *at = skip_while(text.data, end, scanner_isspace);
	char next;

	if (at == end)
		return token_between(TOKEN_END, at, at);
	if (is_letter(*at))
		return token_between(TOKEN_WORD, at,
							 skip_while(at, end, is_word_part));
	if (is_digit(*at))
		return token_between(TOKEN_DIGITS, at, skip_while(at, end, is_digit));

	next = (char) (at + 1 < end ? at[1] : ' ');
	if ((*at == '#' || *at == ':') && is_word_part(next))
		return token_between(*at == '#' ? TOKEN_NAME_PLACEHOLDER :
										  TOKEN_VALUE_PLACEHOLDER,
							 at, skip_while(at + 1, end, is_word_part));
	if ((*at == '<' && (next == '>' || next == '=')) ||
		(*at == '>' && next == '='))
		return token_between(TOKEN_SYMBOL, at, at + 2);
	return token_between(TOKEN_SYMBOL, at, skip_character(at, end));
}

const Token *
tokens_scan(Str text)
{
	const char *end = text.data + text.len;
	Token *tokens = palloc((text.len + 1) * sizeof(Token));
	List *unclosed = NIL;

	for (Token *token = tokens;; token++)
	{
		*token = token_scan(text);
		if (token->kind == TOKEN_END)
			return tokens;

		if (token_is(token, "("))
			unclosed = lappend(unclosed, token);
		else if (token_is(token, ")") && unclosed != NIL)
		{
			((Token *) llast(unclosed))->close = token;
			unclosed = list_delete_last(unclosed);
		}
		text.data = token->text.data + token->text.len;
		text.len = (int) (end - text.data);
	}
}

bool
token_is_among(const Token *token, const char *const *texts, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (token_is(token, texts[i]))
			return true;
	}
	return false;
}
