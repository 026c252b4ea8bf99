/* Finds the bytes of a JSON string that need an escape. */
#ifndef DYNAMO_ITEM_JSON_STRING_H
#define DYNAMO_ITEM_JSON_STRING_H

/* The compiler uses whatever vector instructions every such processor has. */
typedef unsigned char ByteVector __attribute__((vector_size(16)));
typedef uint64 WordVector __attribute__((vector_size(16)));

static inline bool
vector_is_plain(const char *at)
{
	ByteVector bytes;
	WordVector found;

	memcpy(&bytes, at, sizeof(bytes));
	found = (WordVector) ((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
	return (found[0] | found[1]) == 0;
}

/* Returns the first control character, quote or backslash, or else the end. */
static inline const char *
json_skip_plain(const char *start, const char *end)
{
	const int width = sizeof(ByteVector);
	const char *at = start;

	while (end - at >= width && vector_is_plain(at))
		at += width;

	/* The last vector overlaps the one before it. */
	if (at > start && end - at < width && vector_is_plain(end - width))
		return end;
	while (at < end && (unsigned char) *at >= ' ' && *at != '"' && *at != '\\')
		at++;
	return at;
}

#endif
