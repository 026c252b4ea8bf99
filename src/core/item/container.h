/*
 * Steps through a jsonb container in place.
 *
 * JsonbIterator allocates for each level, and typed JSON has a level for each
 * value, so reading the entries directly is several times faster.
 */
#ifndef DYNAMO_ITEM_CONTAINER_H
#define DYNAMO_ITEM_CONTAINER_H

#include "utils/jsonb.h"

#include "core/item/value.h"
#include "core/util/str.h"

typedef struct ContainerCursor
{
	const JEntry *entry;
	const char *data;
	uint32 offset;
} ContainerCursor;

typedef struct ContainerEntry
{
	JEntry header; /* test with JBE_ISSTRING() and so on */
	Str bytes;
} ContainerEntry;

/* Starts at an array's elements, or at an object's keys. */
static inline ContainerCursor
container_start(const JsonbContainer *container)
{
	uint32 entries = JsonContainerSize(container) *
					 (JsonContainerIsObject(container) ? 2 : 1);

	return (ContainerCursor){container->children,
							 (const char *) &container->children[entries], 0};
}

/* Starts at the nth entry.  An object's values follow all of its keys. */
static inline ContainerCursor
container_seek(const JsonbContainer *container, int n)
{
	ContainerCursor cursor = container_start(container);

	cursor.entry += n;
	cursor.offset = getJsonbOffset(container, n);
	return cursor;
}

static inline ContainerCursor
container_values(const JsonbContainer *object)
{
	return container_seek(object, (int) JsonContainerSize(object));
}

static inline ContainerEntry
container_next(ContainerCursor *cursor)
{
	JEntry header = *cursor->entry++;
	uint32 start = cursor->offset;

	JBE_ADVANCE_OFFSET(cursor->offset, header);
	return (ContainerEntry){header,
							{cursor->data + start,
							 (int) (cursor->offset - start)}};
}

/* Containers and numerics are padded to alignment. */
static inline const JsonbContainer *
entry_container(ContainerEntry entry)
{
	return (const JsonbContainer *) INTALIGN(entry.bytes.data);
}

/*
 * Recognizes {"S": "text"} and the same for N and B, which most values are.
 * The type's letter is then the byte before the text.
 */
static inline bool
entry_is_typed_scalar(ContainerEntry entry, ValueType *type, Str *text)
{
	const JsonbContainer *object = entry_container(entry);
	const char *letter = (const char *) &object->children[2];

	if (!JBE_ISCONTAINER(entry.header) || object->header != (JB_FOBJECT | 1) ||
		object->children[0] != (JENTRY_ISSTRING | JENTRY_HAS_OFF | 1) ||
		(object->children[1] & ~JENTRY_OFFLENMASK) != JENTRY_ISSTRING ||
		(*letter != 'S' && *letter != 'N' && *letter != 'B'))
		return false;
	*type = *letter == 'S' ? VALUE_S : *letter == 'N' ? VALUE_N : VALUE_B;
	*text = (Str){letter + 1, (int) JBE_OFFLENFLD(object->children[1])};
	return true;
}

static inline Numeric
entry_numeric(ContainerEntry entry)
{
	return (Numeric) INTALIGN(entry.bytes.data);
}

#endif
