/* Stores an update's old image as its difference from the new one. */
#include "postgres.h"

#include "core/item/container.h"
#include "core/item/packer.h"
#include "features/stream/delta.h"

/* A pass over an item's attributes, which are in the order of their names. */
typedef struct Attributes
{
	ContainerCursor names;
	ContainerCursor values;
	int left;
} Attributes;

static Attributes
attributes_of(const Jsonb *item)
{
	return (Attributes){container_start(&item->root),
						container_values(&item->root),
						(int) JB_ROOT_COUNT(item)};
}

/* Returns the value without its padding, or "" if it is no container. */
static Str
next_value(Attributes *attributes)
{
	ContainerEntry entry = container_next(&attributes->values);
	const char *start = (const char *) entry_container(entry);

	attributes->left--;
	if (!JBE_ISCONTAINER(entry.header))
		return STR("");
	return (Str){start, (int) (entry.bytes.data + entry.bytes.len - start)};
}

/* Names must be asked for in order.  Returns "" for an absent one. */
static Str
seek_value(Attributes *attributes, Str name)
{
	while (attributes->left > 0)
	{
		ContainerCursor after = attributes->names;
		int order = name_compare(container_next(&after).bytes, name);
		Str value;

		if (order > 0)
			break;
		attributes->names = after;
		value = next_value(attributes);
		if (order == 0)
			return value;
	}
	return STR("");
}

/* Starts an object that has the item's names, and awaits its values. */
static Packer
begin_like(StringInfo out, const Jsonb *item)
{
	Attributes attributes = attributes_of(item);
	Packer packer;

	jsonb_begin(out);
	packer = packer_begin(out, JB_FOBJECT, attributes.left);
	for (int i = 0; i < attributes.left; i++)
		packer_add_string(&packer, container_next(&attributes.names).bytes);
	return packer;
}

static void
add_value(Packer *packer, Str value)
{
	pack_align(packer->out);
	pack_bytes(packer->out, value);
	packer_end_entry(packer, JENTRY_ISCONTAINER);
}

const Jsonb *
delta_make(const Jsonb *old, const Jsonb *new, Size max_bytes)
{
	StringInfoData out;
	Packer packer = begin_like(&out, old);
	Attributes olds = attributes_of(old);
	Attributes news = attributes_of(new);

	while (olds.left > 0)
	{
		Str kept = seek_value(&news, container_next(&olds.names).bytes);
		Str value = next_value(&olds);

		if (value.len == 0)
			return NULL;
		if (str_equal(value, kept))
			packer_end_entry(&packer, JENTRY_ISNULL);
		else if ((Size) out.len + value.len <= max_bytes)
			add_value(&packer, value);
		else
			return NULL;
	}
	return (Size) out.len <= max_bytes ? jsonb_finish(&out) : NULL;
}

static bool
is_whole(const Jsonb *image)
{
	Attributes attributes = attributes_of(image);

	while (attributes.left > 0)
	{
		if (next_value(&attributes).len == 0)
			return false;
	}
	return true;
}

const Jsonb *
delta_apply(const Jsonb *delta, const Jsonb *new)
{
	Attributes olds = attributes_of(delta);
	Attributes news = attributes_of(new);
	StringInfoData out;
	Packer packer;

	if (is_whole(delta))
		return delta;
	packer = begin_like(&out, delta);
	while (olds.left > 0)
	{
		Str kept = seek_value(&news, container_next(&olds.names).bytes);
		Str value = next_value(&olds);

		if (value.len == 0 && kept.len == 0)
			ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("a stream record's old image refers to an "
						   "attribute that its new image lacks"));
		add_value(&packer, value.len > 0 ? value : kept);
	}
	return jsonb_finish(&out);
}
