/*
 * Reads a PartiQL statement, token by token.
 *
 * DynamoDB reports text that is no token first, then bad syntax, and only then
 * a statement that it cannot run.  So the parser raises an error of syntax at
 * once, but notes any other with reader_defer() and reads on.
 */
#ifndef DYNAMO_EXPR_PARTIQL_LEXER_H
#define DYNAMO_EXPR_PARTIQL_LEXER_H

#include "nodes/pg_list.h"

#include "core/expr/lexer.h"
#include "core/messages/partiql.h"
#include "core/util/exception.h"

typedef struct Reader
{
	Str text;
	Token next;		  /* a string or a quoted name still has its quotes */
	List *parameters; /* of Value; NULL for one past the limit on size */
	int parameters_used;
	int depth;
	bool in_update;
	bool in_insert;
	const char *fault; /* the first deferred error */
} Reader;

/* Refuses a statement with any text that is no token. */
extern Reader reader_start(Str text);

/* Steps over the next token, and returns its text without any quotes. */
extern Str reader_advance(Reader *reader);

extern Token reader_peek(const Reader *reader); /* the token after next */

/* For a symbol, or a keyword in any case. */
extern bool reader_take(Reader *reader, const char *text);
extern void reader_expect(Reader *reader, const char *text);

/* Is nothing left but perhaps a semicolon? */
extern bool reader_at_end(const Reader *reader);

/* A name is a word that is not reserved, or anything in double quotes. */
extern bool reader_at_name(const Reader *reader);

/* Is the next token the name of a function that is being called? */
extern bool reader_at_call(const Reader *reader);

/*
 * Reads a name, or raises the error of syntax that is given.  NULL stands for
 * the error of a token that cannot start a term.
 */
extern Str reader_name(Reader *reader, const char *otherwise);

/* These raise an error of syntax at the next token. */
extern NORETURN void reader_malformed(const Reader *reader,
									  const char *message);
extern NORETURN void reader_fail(const Reader *reader, const char *expected);

/* Notes an error, unless there is an earlier one. */
#define reader_defer(reader, ...) \
	do \
	{ \
		if ((reader)->fault == NULL) \
			(reader)->fault = psprintf(__VA_ARGS__); \
	} while (0)

/* Returns a token's line, column and length, as in "1:8:5". */
extern char *reader_locate(const Reader *reader, const Token *token);

/* Called around whatever can nest. */
extern void reader_descend(Reader *reader);
extern void reader_ascend(Reader *reader);

#endif
