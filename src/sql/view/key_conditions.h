/* Rewrites conditions on true values into ones on their stored forms. */
#ifndef DYNAMO_SQL_VIEW_KEY_CONDITIONS_H
#define DYNAMO_SQL_VIEW_KEY_CONDITIONS_H

#include "nodes/pathnodes.h"

/* One side of a comparison. */
typedef struct KeyOperand
{
	Expr *given;
	Expr *stored; /* its escaped form, if a row has that; otherwise NULL */
	bool shortened;
} KeyOperand;

extern KeyOperand key_operand_of(PlannerInfo *root, Expr *given);
extern Node *without_relabel(Expr *expression);

/* In a locale such as en_US, escaping can change the order of two strings. */
extern bool collation_orders_by_bytes(Oid collation);
extern bool collation_equals_by_bytes(Oid collation);

/* Returns 0 unless the operator is a usual comparison of text or bytea. */
extern int comparison_strategy(Oid operator);

/* Returns a new list, but changes the conditions in place. */
extern List *key_conditions_rewrite(PlannerInfo *root, const List *conjuncts);

#endif
