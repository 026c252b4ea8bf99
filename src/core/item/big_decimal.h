/* The range of exponents that DynamoDB's older validation layer can read. */
#ifndef DYNAMO_ITEM_BIG_DECIMAL_H
#define DYNAMO_ITEM_BIG_DECIMAL_H

#include "core/util/str.h"

/* Can a number's exponent be read?  Its other faults are not looked for. */
extern bool big_decimal_fits(Str number);

/* Raises that layer's error for a number that is far out of range. */
extern void big_decimal_check(Str number);

#endif
