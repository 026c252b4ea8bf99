/* DynamoDB's numbers.  The arithmetic is PostgreSQL's. */
#include "postgres.h"

#include "common/int.h"
#include "utils/fmgrprotos.h"

#include "core/item/number.h"
#include "core/util/exception.h"
#include "core/messages/values.h"
#include "core/util/dialect.h"
#include "core/item/big_decimal.h"

#define MAX_DIGITS 38
#define MAX_POWER 125
#define MIN_POWER (-130)

/* This is far past any power that a string's digits could make legal. */
#define EXPONENT_CEILING INT64CONST(100000000000)

/* Where a number's significant digits are in its text. */
typedef struct Digits
{
	bool negative;
	const char *first; /* NULL for zero */
	const char *last;
	int64 first_power; /* of ten; for zero, the exponent as written */
	int64 last_power;
} Digits;

static bool
scan_sign(const char **at, const char *end)
{
	if (*at < end && (**at == '-' || **at == '+'))
		return *(*at)++ == '-';
	return false;
}

/* Reads all of "e-12" and the like.  DynamoDB takes any that fits 64 bits. */
static bool
scan_exponent(const char *at, const char *end, int64 *exponent)
{
	bool negative;

	if (*at != 'e' && *at != 'E')
		return false;
	at++;
	negative = scan_sign(&at, end);
	if (at == end)
		return false;
	for (; at < end; at++)
	{
		if (!is_digit(*at) || pg_mul_s64_overflow(*exponent, 10, exponent) ||
			pg_add_s64_overflow(*exponent, *at - '0', exponent))
			return false;
	}
	*exponent = Min(*exponent, EXPONENT_CEILING) * (negative ? -1 : 1);
	return true;
}

static inline int64
power_at(const char *digit, const char *point)
{
	return digit < point ? point - digit - 1 : point - digit;
}

/* numeric_in() will not do: it takes NaN, spaces and, since 16, 0x1_F. */
static bool
scan_number(Str text, Digits *digits)
{
	const char *at = text.data;
	const char *end = at + text.len;
	const char *point = NULL;
	bool any_digit = false;
	int64 exponent = 0;

	*digits = (Digits){.negative = scan_sign(&at, end)};
	for (; at < end; at++)
	{
		if (*at == '.' && point == NULL)
		{
			point = at;
			continue;
		}
		if (!is_digit(*at))
			break;
		any_digit = true;
		if (*at != '0')
		{
			digits->first = digits->first ? digits->first : at;
			digits->last = at;
		}
	}
	if (!any_digit || (at < end && !scan_exponent(at, end, &exponent)))
		return false;

	digits->first_power = digits->last_power = exponent;
	if (digits->first != NULL)
	{
		point = point ? point : at;
		digits->first_power = power_at(digits->first, point) + exponent;
		digits->last_power = power_at(digits->last, point) + exponent;
	}
	return true;
}

static Str
format_number(const Digits *digits)
{
	int high = (int) Max(digits->first_power, 0);
	int low = (int) Min(digits->last_power, 0);
	char *text = palloc(high - low + 3);
	const char *next = digits->first;
	int length = 0;

	if (digits->negative)
		text[length++] = '-';
	for (int power = high; power >= low; power--)
	{
		if (power == -1)
			text[length++] = '.';
		if (power > digits->first_power || power < digits->last_power)
			text[length++] = '0';
		else
		{
			next += *next == '.';
			text[length++] = *next++;
		}
	}
	return (Str){text, length};
}

static NORETURN void
refuse_text(Str text)
{
	if (text.len == 0 && current_dialect->older_wording)
		validation_error(MSG_EMPTY_NUMBER_OLDER);
	validation_error(MSG_NOT_A_NUMBER, exception_excerpt(text));
}

static pg_attribute_always_inline Digits
scan_legal_number(Str text)
{
	Digits digits;

	if (!scan_number(text, &digits))
		refuse_text(text);
	if ((digits.first_power > MAX_POWER || digits.first_power < MIN_POWER) &&
		current_dialect->older_wording)
		big_decimal_check(text);
	if (digits.first_power > MAX_POWER)
		validation_error(MSG_NUMBER_OVERFLOW);
	if (digits.first_power < MIN_POWER)
		validation_error(MSG_NUMBER_UNDERFLOW);
	if (digits.first_power - digits.last_power >= MAX_DIGITS)
		validation_error(MSG_TOO_MANY_DIGITS);
	return digits;
}

Str
number_parse(Str text)
{
	Digits digits = scan_legal_number(text);

	return digits.first ? format_number(&digits) : STR("0");
}

void
number_check(Str text)
{
	(void) scan_legal_number(text);
}

/* numeric's casts would round, and raise an error where this gives false. */
bool
number_scale_to_int64(Str number, int power, int64 *result)
{
	int sign = str_starts_with(number, STR("-")) ? -1 : 1;
	Str fraction = {number.data + (sign < 0), number.len - (sign < 0)};
	Str whole = str_split(&fraction, '.');

	*result = 0;
	for (int i = 0; i < whole.len + power; i++)
	{
		int digit = 0;

		if (i < whole.len)
			digit = whole.data[i] - '0';
		else if (i - whole.len < fraction.len)
			digit = fraction.data[i - whole.len] - '0';
		if (pg_mul_s64_overflow(*result, 10, result) ||
			pg_add_s64_overflow(*result, (int64) sign * digit, result))
			return false;
	}
	return true;
}

Numeric
number_to_numeric(Str number)
{
	return DatumGetNumeric(
		DirectFunctionCall3(numeric_in,
							CStringGetDatum(str_to_cstring(number)),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

/* Takes only [-]digits[.digits] that fit, with no zero ending a fraction. */
static bool
scan_short_decimal(Str text, int64 *unscaled, int *scale)
{
	const int int64_digits = 18;
	int start = text.len > 0 && text.data[0] == '-';
	int last = text.len - 1;
	int point = last;
	int64 value = 0;

	if (last < start || text.len - start > int64_digits)
		return false;
	for (int i = start; i <= last; i++)
	{
		if (is_digit(text.data[i]))
			value = value * 10 + (text.data[i] - '0');
		else if (text.data[i] == '.' && point == last && i < last &&
				 text.data[last] != '0')
			point = i;
		else
			return false;
	}
	*unscaled = start > 0 ? -value : value;
	*scale = last - point;
	return true;
}

Numeric
number_parse_numeric(Str text)
{
	int64 unscaled;
	int scale;

	if (scan_short_decimal(text, &unscaled, &scale))
		return int64_div_fast_to_numeric(unscaled, scale);
	return number_to_numeric(number_parse(text));
}

Str
number_text_of_numeric(Numeric numeric)
{
	return str_from_cstring(DatumGetCString(
		DirectFunctionCall1(numeric_out, NumericGetDatum(numeric))));
}

static Str
calculate(PGFunction operation, Str a, Str b)
{
	Datum result = DirectFunctionCall2(operation,
									   NumericGetDatum(number_to_numeric(a)),
									   NumericGetDatum(number_to_numeric(b)));

	return number_parse(number_text_of_numeric(DatumGetNumeric(result)));
}

Str
number_add(Str a, Str b)
{
	return calculate(numeric_add, a, b);
}

Str
number_subtract(Str a, Str b)
{
	return calculate(numeric_sub, a, b);
}

static inline int
whole_length(Str number)
{
	const char *point = memchr(number.data, '.', number.len);

	return point ? (int) (point - number.data) : number.len;
}

/* Canonical text orders by the length of its whole part, then as a string. */
int
number_compare(Str a, Str b)
{
	bool a_negative = str_starts_with(a, STR("-"));
	int order;

	if (a_negative != str_starts_with(b, STR("-")))
		return a_negative ? -1 : 1;
	order = whole_length(a) - whole_length(b);
	if (order == 0)
		order = str_compare(a, b);
	return a_negative ? -order : order;
}

/*
 * DynamoDB keeps an exponent byte and base-100 digits, aligned on the decimal
 * point, and ends a negative number with one more byte if there is room.
 */
int
number_size(Str number)
{
	const int max_pairs = 20;
	Digits digits;
	int pairs;

	if (!scan_number(number, &digits) || digits.first == NULL)
		return 1;
	pairs = (int) ((digits.first_power >> 1) - (digits.last_power >> 1)) + 1;
	return 1 + pairs + (digits.negative && pairs < max_pairs);
}
