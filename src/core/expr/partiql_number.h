/* The range of exponents that PartiQL can read. */
#ifndef DYNAMO_EXPR_PARTIQL_NUMBER_H
#define DYNAMO_EXPR_PARTIQL_NUMBER_H

#include "core/item/json.h"

/* Can a number's exponent be read?  Its other faults are not looked for. */
extern bool partiql_exponent_fits(Str number);

/* Raises the error for a typed value's first bad number or excess of depth. */
extern void partiql_check_numbers(const Json *value);

#endif
