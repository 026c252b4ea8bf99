/* A string that knows its length, and usually points into something else. */
#ifndef DYNAMO_UTIL_STR_H
#define DYNAMO_UTIL_STR_H

typedef struct Str
{
	const char *data; /* not terminated */
	int len;
} Str;

#define STR(literal) ((Str){"" literal, sizeof(literal) - 1})

/* The arguments for "%.*s". */
#define STR_ARG(str) (str).len, (str).data

/* These avoid <ctype.h>, whose answers depend on the locale. */
static inline bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool
is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline Str
str_from_cstring(const char *cstring)
{
	return (Str){cstring, (int) strlen(cstring)};
}

static inline char *
str_to_cstring(Str str)
{
	return pnstrdup(str.data, str.len);
}

/* The copy is terminated, and keeps any zero bytes. */
static inline Str
str_copy(Str str)
{
	char *copy = palloc(str.len + 1);

	if (str.len > 0)
		memcpy(copy, str.data, str.len);
	copy[str.len] = '\0';
	return (Str){copy, str.len};
}

static inline bool
str_equal(Str a, Str b)
{
	return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

static inline bool
str_is(Str str, const char *cstring)
{
	return str_equal(str, str_from_cstring(cstring));
}

static inline bool
str_starts_with(Str str, Str prefix)
{
	return str.len >= prefix.len &&
		   memcmp(str.data, prefix.data, prefix.len) == 0;
}

/* Compares two strings, ignoring the case of ASCII letters. */
static inline bool
str_equal_folded(Str a, Str b)
{
	return a.len == b.len && pg_strncasecmp(a.data, b.data, a.len) == 0;
}

/* Returns what precedes the separator, and leaves in *rest what follows. */
static inline Str
str_split(Str *rest, char separator)
{
	const char *at = rest->len > 0 ? memchr(rest->data, separator, rest->len) :
									 NULL;
	Str first = {rest->data, at ? (int) (at - rest->data) : rest->len};
	int taken = first.len + (at != NULL);

	*rest = (Str){rest->data + taken, rest->len - taken};
	return first;
}

static inline Str
str_trim(Str str)
{
	while (str.len > 0 && (str.data[0] == ' ' || str.data[0] == '\t'))
		str = (Str){str.data + 1, str.len - 1};
	while (str.len > 0 &&
		   (str.data[str.len - 1] == ' ' || str.data[str.len - 1] == '\t'))
		str.len--;
	return str;
}

/* Compares by unsigned bytes, which for UTF-8 is the order of code points. */
static inline int
str_compare(Str a, Str b)
{
	int order = memcmp(a.data, b.data, Min(a.len, b.len));

	return order != 0 ? order : a.len - b.len;
}

#endif
