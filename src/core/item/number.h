/*
 * DynamoDB's numbers: at most 38 significant digits, 1E-130 to below 1E+126.
 *
 * A number is held as its canonical text, with no exponent, plus sign, spare
 * zero or negative zero, so equal numbers are equal strings.
 */
#ifndef DYNAMO_ITEM_NUMBER_H
#define DYNAMO_ITEM_NUMBER_H

#include "utils/numeric.h"

#include "core/util/str.h"

/* The canonical form of a user's text, or DynamoDB's error. */
extern Str number_parse(Str text);

/* Raises the same errors, and allocates nothing. */
extern void number_check(Str text);

/* Like number_parse(), but gives a numeric.  It is quick for short ones. */
extern Numeric number_parse_numeric(Str text);

/* The rest take canonical numbers.  Arithmetic fails rather than round. */
extern Str number_add(Str a, Str b);
extern Str number_subtract(Str a, Str b);
extern int number_compare(Str a, Str b);
extern int number_size(Str number);

extern Numeric number_to_numeric(Str number);

/* The whole part of number * 10^power.  False if that does not fit. */
extern bool number_scale_to_int64(Str number, int power, int64 *result);

/* PostgreSQL's text for the value, not yet checked or canonical. */
extern Str number_text_of_numeric(Numeric numeric);

#endif
