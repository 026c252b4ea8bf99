/*
 * The range of exponents that DynamoDB's older validation layer can read.
 *
 * It reads numbers as Java's BigDecimal does, with 32 bits for the exponent,
 * and as many for the scale, which is the digits after the point less the
 * exponent.  A number that exceeds those is out of range anyway, so they only
 * decide which error it gets.
 */
#include "postgres.h"

#include "core/item/big_decimal.h"
#include "core/messages/values.h"
#include "core/util/exception.h"

typedef struct Notation
{
	int64 precision; /* the digits, apart from leading zeros */
	int64 decimals;
	int64 exponent; /* not exact if it is past 32 bits */
} Notation;

/* This takes any text, and reads as much of it as looks like a number. */
static Notation
notation_of(Str number)
{
	const char *end = number.data + number.len;
	const char *at = number.data;
	Notation notation = {0};
	bool after_point = false;
	int sign = 1;

	for (; at < end && *at != 'e' && *at != 'E'; at++)
	{
		notation.precision += is_digit(*at) &&
							  (*at != '0' || notation.precision > 0);
		notation.decimals += after_point;
		after_point |= *at == '.';
	}
	for (; at < end && notation.exponent <= PG_INT32_MAX; at++)
	{
		if (*at == '-')
			sign = -1;
		if (is_digit(*at))
			notation.exponent = notation.exponent * 10 + (*at - '0');
	}
	notation.exponent *= sign;
	return notation;
}

static bool
fits(Notation notation)
{
	return notation.exponent <= PG_INT32_MAX &&
		   notation.decimals - notation.exponent <= PG_INT32_MAX;
}

bool
big_decimal_fits(Str number)
{
	return fits(notation_of(number));
}

void
big_decimal_check(Str number)
{
	Notation notation = notation_of(number);

	if (!fits(notation))
		validation_error(MSG_NOT_A_NUMBER, exception_excerpt(number));

	/* DynamoDB's sum for the magnitude wraps around, and becomes negative. */
	if (notation.precision - notation.decimals + notation.exponent >
		PG_INT32_MAX)
		validation_error(MSG_NUMBER_UNDERFLOW);
}
