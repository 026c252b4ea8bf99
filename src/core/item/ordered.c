/*
 * Key values as bytes that sort in DynamoDB's order.
 *
 * A string or a binary value is its bytes, escaped as in escape.h so that none
 * is zero, and then a zero.  A number is a sign, an exponent, its significant
 * digits and a zero; if it is negative, all but the sign are inverted.
 */
#include "postgres.h"

#include "core/item/binary.h"
#include "core/item/escape.h"
#include "core/item/ordered.h"
#include "core/util/digest.h"

#define TERMINATOR '\0'
#define SHORT_DIGEST_BYTES 20
#define SMALLEST_EXPONENT (-130)

enum
{
	SIGN_NEGATIVE = 1,
	SIGN_ZERO,
	SIGN_POSITIVE
};

/* Takes a canonical number with no sign.  False, for zero, appends nothing. */
static bool
append_magnitude(StringInfo bytes, Str number)
{
	Str fraction = number;
	int point = str_split(&fraction, '.').len;
	int first = 0;
	int last = number.len - 1;

	while (first <= last && strchr("0.", number.data[first]))
		first++;
	while (first <= last && strchr("0.", number.data[last]))
		last--;
	if (first > last)
		return false;

	appendStringInfoChar(bytes, (char) (point - first - (first < point) -
										SMALLEST_EXPONENT));
	for (int i = first; i <= last; i++)
	{
		if (i != point)
			appendStringInfoChar(bytes, number.data[i]);
	}
	appendStringInfoChar(bytes, TERMINATOR);
	return true;
}

static void
append_number(StringInfo bytes, Str number)
{
	bool negative = str_starts_with(number, STR("-"));
	int sign = bytes->len;

	appendStringInfoChar(bytes, negative ? SIGN_NEGATIVE : SIGN_POSITIVE);
	if (!append_magnitude(bytes, (Str){number.data + negative,
									   number.len - negative}))
		bytes->data[sign] = SIGN_ZERO;
	for (int i = sign + 1; negative && i < bytes->len; i++)
		bytes->data[i] = (char) ~bytes->data[i];
}

void
ordered_append_prefix(StringInfo bytes, const Value *value)
{
	Str escaped = value->type == VALUE_B ?
					  escape_encode(binary_from_base64(value->text)) :
					  value->text;

	appendBinaryStringInfo(bytes, escaped.data, escaped.len);
}

void
ordered_append(StringInfo bytes, const Value *value)
{
	if (value->type == VALUE_N)
		append_number(bytes, value->text);
	else
	{
		ordered_append_prefix(bytes, value);
		appendStringInfoChar(bytes, TERMINATOR);
	}
}

void
ordered_shorten(StringInfo bytes, int start, int limit)
{
	Str whole = {bytes->data + start, bytes->len - start};
	Str digest;

	if (whole.len <= limit)
		return;
	digest = digest_bytes(whole);
	bytes->len = start + limit;
	appendBinaryStringInfo(bytes, digest.data, SHORT_DIGEST_BYTES);
}
