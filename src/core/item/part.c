/*
 * The parts of an item that a user passes to a SQL function.
 *
 * Each column of a view is a call of its own on the same item, so detoasting
 * is shared among the calls for a row.  From a large item that is stored
 * uncompressed, only the wanted attribute is fetched.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "fmgr.h"

#include "core/item/part.h"
#include "core/item/typed.h"
#include "core/util/exception.h"

/* A slice costs an index lookup, so a smaller item is better read whole. */
#define SLICED_MIN_BYTES (32 * 1024)

/* Within the first TOAST chunk, and enough for about a hundred names. */
#define HEAD_BYTES 1900

#define CACHE_LINE_BYTES 64
#define PREFETCH_BYTES 512

/* Lives in the memory context of the call that detoasted it: the row's. */
typedef struct Detoasted
{
	MemoryContextCallback on_reset;
	const Jsonb *item;
	Size toasted_size;
	char toasted[FLEXIBLE_ARRAY_MEMBER];
} Detoasted;

static const Detoasted *latest;

static NORETURN void
refuse_untyped(void)
{
	ereport(ERROR,
			errexception(EXC_SERIALIZATION,
						 "Unexpected value type in payload: expected a typed "
						 "item"),
			errhint("Values are typed, as in {\"id\": {\"S\": \"a\"}}. For "
					"ordinary JSON, use dynamo_marshal()."));
}

static void
forget(void *detoasted)
{
	if (latest == detoasted)
		latest = NULL;
}

static const Jsonb *
detoast_shared(struct varlena *toasted)
{
	Size size = VARSIZE_ANY(toasted);
	Detoasted *entry;

	if (latest != NULL && latest->toasted_size == size &&
		memcmp(latest->toasted, toasted, size) == 0)
		return latest->item;

	entry = palloc(offsetof(Detoasted, toasted) + size);
	entry->item = (const Jsonb *) detoast_attr(toasted);
	entry->toasted_size = size;
	memcpy(entry->toasted, toasted, size);
	entry->on_reset = (MemoryContextCallback){forget, entry};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &entry->on_reset);
	latest = entry;
	return entry->item;
}

static inline const JsonbContainer *
item_members(const Jsonb *item)
{
	if (!JB_ROOT_IS_OBJECT(item))
		refuse_untyped();
	return &item->root;
}

/* A lookup would otherwise take its cache misses one after another. */
static inline void
prefetch(const Jsonb *item)
{
	Size size = Min(VARSIZE(item), PREFETCH_BYTES);

	for (Size at = CACHE_LINE_BYTES; at < size; at += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *) item + at);
}

const JsonbContainer *
part_item_members(Datum item)
{
	struct varlena *raw = (struct varlena *) DatumGetPointer(item);

	if (!VARATT_IS_EXTENDED(raw))
	{
		prefetch((const Jsonb *) raw);
		return item_members((const Jsonb *) raw);
	}
	if (VARATT_IS_COMPRESSED(raw) || VARATT_IS_EXTERNAL_ONDISK(raw))
		return item_members(detoast_shared(raw));
	return item_members(DatumGetJsonbP(item));
}

static inline bool
entry_is(ContainerEntry entry, uint32 kind)
{
	return JBE_ISCONTAINER(entry.header) &&
		   (entry_container(entry)->header & kind) != 0;
}

static inline bool
content_suits(ValueType type, ContainerEntry content)
{
	if (type_is_scalar(type))
		return JBE_ISSTRING(content.header);
	if (type == VALUE_BOOL || type == VALUE_NULL)
		return JBE_ISBOOL(content.header);
	return entry_is(content, type == VALUE_M ? JB_FOBJECT : JB_FARRAY);
}

static pg_attribute_always_inline void
read_part(ContainerEntry entry, Part *part)
{
	ContainerCursor cursor;
	ContainerEntry content;

	if (!entry_is(entry, JB_FOBJECT))
		refuse_untyped();
	part->whole = entry_container(entry);
	cursor = container_start(part->whole);
	if (JsonContainerSize(part->whole) != 1 ||
		!value_type_from_name(container_next(&cursor).bytes, &part->type))
		refuse_untyped();
	content = container_next(&cursor);
	if (!content_suits(part->type, content))
		refuse_untyped();
	part->content = content;
}

void
part_from_entry(ContainerEntry entry, Part *part)
{
	read_part(entry, part);
}

static inline ContainerEntry
entry_at(const JsonbContainer *container, int n)
{
	ContainerCursor cursor = container_seek(container, n);

	return container_next(&cursor);
}

/*
 * Reads only the object's entries and names.  Seeking an entry adds up to a
 * stride of lengths, so the last stride is cheaper to step through than halve.
 */
static pg_attribute_always_inline bool
find_member(const JsonbContainer *object, Str name, ContainerEntry *value)
{
	int count = (int) JsonContainerSize(object);
	int low = 0;
	int high = count;
	ContainerCursor names;

	while (high - low > JB_OFFSET_STRIDE)
	{
		int middle = low + (high - low) / 2;

		if (name_compare(entry_at(object, middle).bytes, name) <= 0)
			low = middle;
		else
			high = middle;
	}
	names = low > 0 ? container_seek(object, low) : container_start(object);
	for (int i = low; i < high; i++)
	{
		if (str_equal(container_next(&names).bytes, name))
		{
			*value = entry_at(object, count + i);
			return true;
		}
	}
	return false;
}

static bool
is_worth_slicing(struct varlena *raw)
{
	struct varatt_external pointer;

	if (!VARATT_IS_EXTERNAL_ONDISK(raw))
		return false;
	VARATT_EXTERNAL_GET_POINTER(pointer, raw);
	return !VARATT_EXTERNAL_IS_COMPRESSED(pointer) &&
		   pointer.va_rawsize >= SLICED_MIN_BYTES;
}

/* The start of a large item, or NULL if its names go on past that. */
static const JsonbContainer *
fetch_head(struct varlena *raw)
{
	const JsonbContainer *head = item_members(
		(const Jsonb *) detoast_attr_slice(raw, 0, HEAD_BYTES));
	int count = (int) JsonContainerSize(head);
	Size entries = offsetof(JsonbContainer, children) +
				   sizeof(JEntry) * 2 * count;

	if (entries > HEAD_BYTES ||
		entries + getJsonbOffset(head, count) > HEAD_BYTES)
		return NULL;
	return head;
}

/* Points an entry that was found in the head at its bytes. */
static void
fetch_entry(struct varlena *raw, const JsonbContainer *head,
			ContainerEntry *entry)
{
	int offset = (int) (entry->bytes.data - (const char *) head);
	int start = (int) TYPEALIGN_DOWN(ALIGNOF_INT, offset);
	const struct varlena *slice =
		detoast_attr_slice(raw, start, offset - start + entry->bytes.len);

	entry->bytes.data = VARDATA(slice) + (offset - start);
}

bool
part_of_item(Datum item, Str name, Part *part)
{
	struct varlena *raw = (struct varlena *) DatumGetPointer(item);
	const JsonbContainer *head = is_worth_slicing(raw) ? fetch_head(raw) :
														 NULL;
	ContainerEntry entry;

	if (!find_member(head ? head : part_item_members(item), name, &entry))
		return false;
	if (head != NULL)
		fetch_entry(raw, head, &entry);
	read_part(entry, part);
	return true;
}

bool
part_enter_member(Part *part, Str name)
{
	ContainerEntry entry;

	if (part->type != VALUE_M ||
		!find_member(entry_container(part->content), name, &entry))
		return false;
	read_part(entry, part);
	return true;
}

bool
part_enter_element(Part *part, int index)
{
	const JsonbContainer *list = entry_container(part->content);

	if (part->type != VALUE_L || index >= (int) JsonContainerSize(list))
		return false;
	read_part(entry_at(list, index), part);
	return true;
}

const Value *
part_value(const Part *part)
{
	return typed_parse_value(json_from_container(part->whole));
}
