/*
 * The rules for an expression tree that need no item.
 *
 * An operand of the wrong type is an error here, when it comes from the
 * request.  From an item it only makes a condition false.
 */
#ifndef DYNAMO_EXPR_CHECK_H
#define DYNAMO_EXPR_CHECK_H

#include "core/expr/tree.h"
#include "core/util/exception.h"
#include "core/messages/expressions.h"

/* The legacy parameters and PartiQL share these limits of expressions. */
#define EXPRESSION_MAX_OPERATORS 300
#define IN_MAX_OPERANDS 100
#define SUBSTITUTIONS_MAX_BYTES (2 * 1024 * 1024)

/*
 * source names the parameter, as in "FilterExpression".  It is NULL for
 * PartiQL, whose messages have no lead.
 */
#define expression_error(source, format, ...) \
	validation_error("%s" format, expression_error_lead(source), ##__VA_ARGS__)

static inline const char *
expression_error_lead(const char *source)
{
	return source ? psprintf(MSG_INVALID_EXPRESSION, source) : "";
}

extern void check_candidate_count(const char *source, int count); /* of IN */
extern void check_operand(const char *source, const Operand *operand);
extern void check_condition(const char *source, const Condition *condition);

/* These take lists in the order written, which the messages follow. */
extern const Projection *check_projection(const char *source,
										  const List *paths);
extern const Update *check_update(const char *source, const List *actions);

#endif
