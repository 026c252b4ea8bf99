/*
 * The range of exponents that PartiQL can read.
 *
 * DynamoDB reads PartiQL's numbers as Java's BigDecimal does, with 32 bits for
 * the exponent, and as many for the scale, which is the digits after the point
 * less the exponent.  Any number but zero that exceeds those is out of range
 * anyway, so they decide which error it gets.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "core/expr/partiql_number.h"
#include "core/item/number.h"
#include "core/item/typed.h"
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
partiql_exponent_fits(Str number)
{
	return fits(notation_of(number));
}

static void
check_number(const Json *number)
{
	Notation notation;

	CHECK_FOR_INTERRUPTS();
	if (number->kind != JSON_STRING)
		return;
	notation = notation_of(number->text);
	if (!fits(notation))
		validation_error(MSG_NOT_A_NUMBER, exception_excerpt(number->text));

	/* DynamoDB's sum for the magnitude wraps around, and becomes negative. */
	if (notation.precision - notation.decimals + notation.exponent >
		PG_INT32_MAX)
		validation_error(MSG_NUMBER_UNDERFLOW);
	number_check(number->text);
}

/* A value of the wrong shape is passed over, for typed.c to refuse. */
static void
check_value(const Json *value, int depth)
{
	if (depth > ITEM_MAX_DEPTH)
		item_too_deep();
	CHECK_FOR_INTERRUPTS();

	for (int i = 0; value->kind == JSON_OBJECT && i < value->count; i++)
	{
		Str type = value->members[i].name;
		const Json *content = value->members[i].value;

		if (str_is(type, "N"))
			check_number(content);
		for (int j = 0; j < content->count; j++)
		{
			if (content->kind == JSON_ARRAY && str_is(type, "NS"))
				check_number(content->elements[j]);
			else if (content->kind == JSON_ARRAY && str_is(type, "L"))
				check_value(content->elements[j], depth + 1);
			else if (content->kind == JSON_OBJECT && str_is(type, "M"))
				check_value(content->members[j].value, depth + 1);
		}
	}
}

void
partiql_check_numbers(const Json *value)
{
	check_value(value, 1);
}
