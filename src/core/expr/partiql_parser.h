/* What the parts of the PartiQL parser share. */
#ifndef DYNAMO_EXPR_PARTIQL_PARSER_H
#define DYNAMO_EXPR_PARTIQL_PARSER_H

#include "core/expr/partiql.h"
#include "core/expr/partiql_lexer.h"
#include "core/expr/tree.h"

/* With this source, check.h's messages have no lead. */
#define PARTIQL_SOURCE NULL

/* Exactly one of the two is set. */
typedef struct Term
{
	const Operand *operand;
	const Condition *condition;
} Term;

/* Returns the values for a Reader, and adds their size to *bytes. */
extern List *partiql_parse_parameters(Str text, const Json *parameters,
									  int64 *bytes);

/* A literal or a parameter, in which others may nest. */
extern bool partiql_at_value(const Reader *reader);
extern const Value *partiql_read_value(Reader *reader);

/* otherwise is as for reader_name(). */
extern const Path *partiql_read_path(Reader *reader, const char *otherwise);

/* These leave the rules of check.h to the caller. */
extern Term partiql_read_term(Reader *reader);
extern const Operand *partiql_read_operand(Reader *reader);
extern const Condition *partiql_read_condition(Reader *reader);

/* Reads a call, from the function's name on, and returns its Operands. */
extern List *partiql_read_arguments(Reader *reader);

/* Returns a function's name as messages show it, in lower case. */
extern char *partiql_function_name(const Token *name);

/* Reads and refuses an alias, if one comes next. */
extern void partiql_read_alias(Reader *reader);

/* Reads the SET and REMOVE clauses that come next, as a list of Action. */
extern List *partiql_read_actions(Reader *reader);

/* Sets the statement's columns and columns_fault. */
extern void partiql_read_columns(Reader *reader, Partiql *select);
extern void partiql_check_columns(const List *columns);

#endif
