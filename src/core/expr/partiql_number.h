/* Checks the numbers in a parameter, which DynamoDB does before its types. */
#ifndef DYNAMO_EXPR_PARTIQL_NUMBER_H
#define DYNAMO_EXPR_PARTIQL_NUMBER_H

#include "core/item/json.h"

/* Raises the error for a typed value's first bad number or excess of depth. */
extern void partiql_check_numbers(const Json *value);

#endif
