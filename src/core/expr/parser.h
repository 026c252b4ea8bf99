/* Turns the text of an expression into a checked tree. */
#ifndef DYNAMO_EXPR_PARSER_H
#define DYNAMO_EXPR_PARSER_H

#include "core/expr/placeholders.h"
#include "core/expr/tree.h"

/* source names the parameter, for messages. */
extern const Condition *parse_condition(const char *source, Str text,
										Placeholders *placeholders);
extern const Update *parse_update(const char *source, Str text,
								  Placeholders *placeholders);
extern const Projection *parse_projection(const char *source, Str text,
										  Placeholders *placeholders);

#endif
