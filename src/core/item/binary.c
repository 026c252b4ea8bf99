/* Binary values, which items hold as canonical base64. */
#include "postgres.h"

#include "common/base64.h"
#include "utils/builtins.h"

#include "core/item/binary.h"
#include "core/util/compat.h"
#include "core/util/exception.h"
#include "core/messages/values.h"

Str
binary_to_base64(Str bytes)
{
	int room = pg_b64_enc_len(bytes.len);
	char *base64 = palloc(room);

	return (Str){base64, pg_b64_encode((const void *) bytes.data, bytes.len,
									   base64, room)};
}

/* pg_b64_decode() tolerates text after the padding, and drops some of it. */
static bool
padded_only_at_end(Str base64)
{
	const char *pad = memchr(base64.data, '=', base64.len);
	const char *last = base64.data + base64.len - 1;

	return pad == NULL || (pad >= last - 1 && *last == '=');
}

Str
binary_from_base64(Str base64)
{
	int room = base64.len / 4 * 3;
	char *bytes = palloc(room);
	int length = -1;

	if (base64.len % 4 != 0)
		exception_raise(EXC_SERIALIZATION, MSG_BASE64_LENGTH, base64.len);
	if (padded_only_at_end(base64))
		length = pg_b64_decode(base64.data, base64.len, (void *) bytes, room);
	if (length < 0)
		exception_raise(EXC_SERIALIZATION, MSG_BASE64_CHARACTER);
	return (Str){bytes, length};
}

int
binary_length(Str base64)
{
	int digits = base64.len;

	while (digits > 0 && base64.data[digits - 1] == '=')
		digits--;
	return (int) ((int64) digits * 3 / 4);
}

/* Padding sorts first, since it marks the shorter value. */
static int
digit_rank(char digit)
{
	if (digit >= 'a')
		return digit - 'a' + 26;
	if (digit >= 'A')
		return digit - 'A';
	if (digit == '=')
		return -1;
	if (digit >= '0')
		return digit - '0' + 52;
	return digit == '+' ? 62 : 63;
}

/* Sorting a set compares often, so this neither decodes nor allocates. */
int
binary_compare(Str a, Str b)
{
	for (int i = 0; i < a.len && i < b.len; i++)
	{
		if (a.data[i] != b.data[i])
			return digit_rank(a.data[i]) - digit_rank(b.data[i]);
	}
	return a.len - b.len;
}

Datum
bytes_to_datum(Str bytes)
{
	return PointerGetDatum(cstring_to_text_with_len(bytes.data, bytes.len));
}

Str
bytes_from_datum(Datum value)
{
	const bytea *copy = DatumGetByteaPCopy(value);

	return (Str){VARDATA(copy), (int) VARSIZE(copy) - VARHDRSZ};
}
