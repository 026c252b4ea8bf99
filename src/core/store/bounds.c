/* Turns a key condition into the bounds of an index scan. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "core/item/binary.h"
#include "core/store/bounds.h"

#define LAST_CODE_POINT 0x10FFFF
#define FIRST_SURROGATE 0xD800
#define AFTER_SURROGATES 0xE000

static Bound
exclusive_bound(const char *bytes, int length)
{
	return (Bound){BOUND_EXCLUSIVE, bytes_to_datum((Str){bytes, length})};
}

Bound
bound_after_bytes(Str prefix)
{
	unsigned char *bytes = palloc(prefix.len);

	memcpy(bytes, prefix.data, prefix.len);
	for (int last = prefix.len - 1; last >= 0; last--)
	{
		if (++bytes[last] != 0)
			return exclusive_bound((char *) bytes, last + 1);
	}
	return (Bound){BOUND_NONE};
}

/*
 * Like bound_after_bytes(), but by characters, since text must be valid UTF-8.
 */
static Bound
bound_after_text(Str prefix)
{
	unsigned char *bytes = palloc(prefix.len + MAX_MULTIBYTE_CHAR_LEN);

	memcpy(bytes, prefix.data, prefix.len);
	for (int last = prefix.len - 1; last >= 0; last--)
	{
		pg_wchar next;

		if ((bytes[last] & 0xC0) == 0x80)
			continue;
		next = utf8_to_unicode(&bytes[last]) + 1;
		if (next > LAST_CODE_POINT)
			continue;
		unicode_to_utf8(next == FIRST_SURROGATE ? AFTER_SURROGATES : next,
						&bytes[last]);
		return exclusive_bound((char *) bytes,
							   last + pg_utf_mblen(&bytes[last]));
	}
	return (Bound){BOUND_NONE};
}

static Bound
bound_at(const Value *value, bool inclusive)
{
	return (Bound){inclusive ? BOUND_INCLUSIVE : BOUND_EXCLUSIVE,
				   key_sort_datum(value)};
}

void
bounds_for_table(RowRange *range, const KeyRange *keys)
{
	const Value *operand = keys->operands[0];

	range->keyed = true;
	range->partition = key_partition_datum(keys->equal[0]);
	switch (keys->range)
	{
		case RANGE_NONE:
			if (keys->equal_count > 1)
				range->lower = range->upper = bound_at(keys->equal[1], true);
			break;
		case RANGE_LT:
		case RANGE_LE:
			range->upper = bound_at(operand, keys->range == RANGE_LE);
			break;
		case RANGE_GT:
		case RANGE_GE:
			range->lower = bound_at(operand, keys->range == RANGE_GE);
			break;
		case RANGE_BETWEEN:
			range->lower = bound_at(operand, true);
			range->upper = bound_at(keys->operands[1], true);
			break;
		case RANGE_BEGINS_WITH:
			range->lower = bound_at(operand, true);
			range->upper = operand->type == VALUE_S ?
							   bound_after_text(operand->text) :
							   bound_after_bytes(
								   binary_from_base64(operand->text));
			break;
	}
}
