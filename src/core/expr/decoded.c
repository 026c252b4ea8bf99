/*
 * What an expression has decoded of one item.
 *
 * A scalar is read in place.  A set, list or map is kept once it is decoded,
 * and serves the paths inside it too.  If a path contains one that is kept,
 * its whole attribute is decoded instead, so no part is decoded a third time,
 * in whatever order an expression names nested paths.
 */
#include "postgres.h"

#include "core/expr/decoded.h"
#include "core/item/binary.h"
#include "core/item/escape.h"
#include "core/item/list_table.h"

/* Below these sizes, doing the work again costs less than looking it up. */
#define LONG_TEXT_BYTES 256
#define LONG_LIST_ELEMENTS 16

/* Hashing a list costs about as much as searching it this many times. */
#define SEARCHES_BEFORE_HASHING 3

typedef struct DecodedPath
{
	struct DecodedPath *next;
	Path path;
	const Value *value;
} DecodedPath;

/*
 * What has been worked out about a long string or list.  Each member is zero
 * until it is needed.
 */
typedef struct DecodedValue
{
	struct DecodedValue *next;
	const void *content; /* the value's text or elements, which identify it */
	Str bytes;
	int length;
	int searches;
	const ListTable *table;
} DecodedValue;

/* Follows the steps that a path has beyond a decoded one. */
static const Value *
find_inside(const DecodedPath *outer, const Path *path)
{
	int depth = outer->path.length;

	return path_find_value(&(Path){path->length - depth, path->steps + depth},
						   outer->value);
}

const Value *
decoded_find(DecodedItem *item, const Path *path)
{
	Path wanted = *path;
	const Value *value;
	DecodedPath *kept;

	/* Of two that overlap, the newer contains the older, and is met first. */
	for (kept = item->paths; kept != NULL; kept = kept->next)
	{
		if (path_starts_with(path, &kept->path))
			return find_inside(kept, path);
		if (path_starts_with(&kept->path, path))
			wanted.length = 1;
	}

	value = stored_decode(path_find(&wanted, item->stored));
	if (value == NULL || value->count == 0)
		return value;
	kept = palloc(sizeof(DecodedPath));
	*kept = (DecodedPath){item->paths, wanted, value};
	item->paths = kept;
	return find_inside(kept, path);
}

static DecodedValue *
find_value(DecodedItem *item, const void *content)
{
	DecodedValue *known;

	for (known = item->values; known != NULL; known = known->next)
	{
		if (known->content == content)
			return known;
	}
	known = palloc(sizeof(DecodedValue));
	*known = (DecodedValue){item->values, content};
	item->values = known;
	return known;
}

static Str
original_bytes(const Value *value)
{
	return value->type == VALUE_B ? binary_from_base64(value->text) :
									escape_decode(value->text);
}

Str
decoded_bytes(DecodedItem *item, const Value *value)
{
	DecodedValue *known;

	if (value->text.len < LONG_TEXT_BYTES)
		return original_bytes(value);
	known = find_value(item, value->text.data);
	if (known->bytes.data == NULL)
		known->bytes = original_bytes(value);
	return known->bytes;
}

static int
string_length(Str stored)
{
	int length = escape_original_length(stored);

	for (int i = 0; i < stored.len; i++)
	{
		unsigned char byte = stored.data[i];

		length += (byte >= 0xF0) - ((byte & 0xC0) == 0x80);
	}
	return length;
}

int
decoded_length(DecodedItem *item, const Value *string)
{
	DecodedValue *known;

	if (string->text.len < LONG_TEXT_BYTES)
		return string_length(string->text);
	known = find_value(item, string->text.data);
	if (known->length == 0)
		known->length = string_length(string->text);
	return known->length;
}

bool
decoded_list_has(DecodedItem *item, const Value *list, const Value *element)
{
	if (list->count >= LONG_LIST_ELEMENTS)
	{
		DecodedValue *known = find_value(item, list->elements);

		if (known->searches++ == SEARCHES_BEFORE_HASHING)
			known->table = list_table_build(list);
		if (known->table != NULL)
			return list_table_has(known->table, element);
	}
	for (int i = 0; i < list->count; i++)
	{
		if (value_equal(list->elements[i], element))
			return true;
	}
	return false;
}
