/* Splits an expression into tokens, which PartiQL has too. */
#ifndef DYNAMO_EXPR_LEXER_H
#define DYNAMO_EXPR_LEXER_H

#include "core/util/str.h"

typedef enum TokenKind
{
	TOKEN_END,
	TOKEN_WORD,
	TOKEN_DIGITS,
	TOKEN_NAME_PLACEHOLDER,	 /* #name */
	TOKEN_VALUE_PLACEHOLDER, /* :value */
	TOKEN_SYMBOL,			 /* <>, <=, >=, or any other one character */

	/* Only in PartiQL. */
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_QUOTED_NAME
} TokenKind;

typedef struct Token
{
	TokenKind kind;
	Str text;				   /* within the expression */
	const struct Token *close; /* the ")" of a "(" that has one */
} Token;

/* The first token of the text, after any white space. */
extern Token token_scan(Str text);

/* All tokens, ending with TOKEN_END.  The grammar refuses, this never does. */
extern const Token *tokens_scan(Str text);

/* For a symbol, or a keyword in any case. */
static inline bool
token_is(const Token *token, const char *text)
{
	return str_equal_folded(token->text, str_from_cstring(text));
}

extern bool token_is_among(const Token *token, const char *const *texts,
						   int count);

/* For scanning, which PartiQL does by rules of its own. */
extern const char *skip_while(const char *at, const char *end,
							  bool (*belongs)(char c));
extern const char *skip_character(const char *at, const char *end);

static inline Token
token_between(TokenKind kind, const char *start, const char *end)
{
	return (Token){kind, {start, (int) (end - start)}};
}

#endif
