/* The stored form of strings. */
#include "postgres.h"

#include "core/item/escape.h"
#include "core/util/exception.h"

static inline const char *
next_escape(const char *from, Str stored)
{
	const char *end = stored.data + stored.len;

	return from < end ? memchr(from, ESCAPE_BYTE, end - from) : NULL;
}

void
escape_check(Str stored)
{
	for (const char *at = next_escape(stored.data, stored); at != NULL;
		 at = next_escape(at + 2, stored))
	{
		if (at + 1 == stored.data + stored.len || (at[1] != 1 && at[1] != 2))
			ereport(ERROR,
					errexception(EXC_VALIDATION,
								 "A string contains a stray U+0001"),
					errhint("In SQL, write U+0000 as \\u0001\\u0001 and "
							"U+0001 as \\u0001\\u0002."));
	}
}

int
escape_original_length(Str stored)
{
	int length = stored.len;

	for (const char *at = next_escape(stored.data, stored); at != NULL;
		 at = next_escape(at + 2, stored))
		length--;
	return length;
}

Str
escape_encode(Str original)
{
	char *stored;
	int length = 0;

	if (next_escape(original.data, original) == NULL &&
		memchr(original.data, '\0', original.len) == NULL)
		return original;

	stored = palloc(2 * (Size) original.len);
	for (int i = 0; i < original.len; i++)
	{
		bool is_escaped = (unsigned char) original.data[i] <= ESCAPE_BYTE;

		if (is_escaped)
			stored[length++] = ESCAPE_BYTE;
		stored[length++] = (char) (original.data[i] + is_escaped);
	}
	return (Str){stored, length};
}

Str
escape_decode(Str stored)
{
	char *original;
	int length = 0;

	if (next_escape(stored.data, stored) == NULL)
		return stored;

	original = palloc(stored.len);
	for (int i = 0; i < stored.len; i++)
	{
		if (stored.data[i] == ESCAPE_BYTE && i + 1 < stored.len)
			original[length++] = (char) (stored.data[++i] - 1);
		else
			original[length++] = stored.data[i];
	}
	return (Str){original, length};
}
