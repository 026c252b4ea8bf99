/* What the parts of the PartiQL parser share. */
#ifndef DYNAMO_EXPR_PARTIQL_PARSER_H
#define DYNAMO_EXPR_PARTIQL_PARSER_H

#include "core/expr/partiql_lexer.h"
#include "core/expr/tree.h"

/* What check.h's messages call the text. */
#define PARTIQL_SOURCE "Statement"

#define PARAMETER_COUNT_MISMATCH \
	"Number of parameters in request and statement don't match."

/* Exactly one of the two is set. */
typedef struct Term
{
	const Operand *operand;
	const Condition *condition;
} Term;

/* A literal or a parameter, in which others may nest. */
extern bool partiql_at_value(const Reader *reader);
extern const Value *partiql_read_value(Reader *reader);

extern const Path *partiql_read_path(Reader *reader);

/* These leave the rules of check.h to the caller. */
extern Term partiql_read_term(Reader *reader);
extern const Operand *partiql_read_operand(Reader *reader);
extern const Condition *partiql_read_condition(Reader *reader);

/* A SELECT list; NIL for "*". */
extern List *partiql_read_columns(Reader *reader);

#endif
