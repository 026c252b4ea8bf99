/* Reads a PartiQL statement, token by token. */
#ifndef DYNAMO_EXPR_PARTIQL_LEXER_H
#define DYNAMO_EXPR_PARTIQL_LEXER_H

#include "core/expr/lexer.h"
#include "core/item/json.h"
#include "core/util/exception.h"

typedef struct Reader
{
	Str text;
	Token next; /* a string or a quoted name still has its quotes */
	const Json *parameters;
	int parameters_used;
	int64 parameter_bytes;
	int depth;
	bool in_update;
	bool in_insert;
} Reader;

#define malformed_statement(...) \
	validation_error("Statement wasn't well formed, can't be " \
					 "processed: " __VA_ARGS__)

extern Reader reader_start(Str text, const Json *parameters);

/* Steps over the next token, and returns its text without any quotes. */
extern Str reader_advance(Reader *reader);

extern Token reader_peek(const Reader *reader); /* the token after next */

/* For a symbol, or a keyword in any case. */
extern bool reader_take(Reader *reader, const char *text);
extern void reader_expect(Reader *reader, const char *text);

/* A word that is no keyword, or anything in double quotes. */
extern Str reader_name(Reader *reader);

/* Refuses the next token, saying what should be there. */
extern NORETURN void reader_fail(const Reader *reader, const char *expected);

/* Called around whatever can nest. */
extern void reader_descend(Reader *reader);
extern void reader_ascend(Reader *reader);

#endif
