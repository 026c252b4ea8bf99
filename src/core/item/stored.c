/* Items as they are stored. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/item/container.h"
#include "core/item/escape.h"
#include "core/item/packer.h"
#include "core/item/stored.h"
#include "core/util/compat.h"

static JEntry encode_content(StringInfo out, const Value *value);

static void
encode_value(Packer *parent, const Value *value)
{
	Packer packer = packer_begin(parent->out, JB_FOBJECT, 1);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	packer_add_string(&packer, value_type_name(value->type));
	packer_end_entry(&packer, encode_content(packer.out, value));
	packer_end_entry(parent, JENTRY_ISCONTAINER);
}

/*
 * Returns the type bits of the content's entry.  A map is already in jsonb's
 * order, so it is written as it stands.
 */
static JEntry
encode_content(StringInfo out, const Value *value)
{
	Packer packer;

	if (type_is_scalar(value->type))
	{
		pack_bytes(out, value->text);
		return JENTRY_ISSTRING;
	}
	if (value->type == VALUE_BOOL || value->type == VALUE_NULL)
		return value->type == VALUE_NULL || value->boolean ?
				   JENTRY_ISBOOL_TRUE :
				   JENTRY_ISBOOL_FALSE;

	packer = packer_begin(out, value->type == VALUE_M ? JB_FOBJECT : JB_FARRAY,
						  value->count);
	for (int i = 0; value->type == VALUE_M && i < value->count; i++)
		packer_add_string(&packer, value->attributes[i].name);
	for (int i = 0; i < value->count; i++)
	{
		if (value->type == VALUE_M)
			encode_value(&packer, value->attributes[i].value);
		else if (value->type == VALUE_L)
			encode_value(&packer, value->elements[i]);
		else
			packer_add_string(&packer, value->members[i]);
	}
	return JENTRY_ISCONTAINER;
}

Jsonb *
stored_from_item(const Value *item)
{
	StringInfoData out;

	jsonb_begin(&out);
	(void) encode_content(&out, item);
	return jsonb_finish(&out);
}

bool
stored_equal(const Jsonb *a, const Jsonb *b)
{
	return VARSIZE(a) == VARSIZE(b) && memcmp(a, b, VARSIZE(a)) == 0;
}

/*
 * The access method lets no such item in.  We check all the same, wherever a
 * wrong shape would lead us to read outside the jsonb.
 */
static NORETURN void
malformed(void)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("stored item is not DynamoDB JSON"));
}

static inline const JsonbContainer *
expect_container(ContainerEntry entry, uint32 kind)
{
	if (!JBE_ISCONTAINER(entry.header) ||
		(entry_container(entry)->header & kind) == 0)
		malformed();
	return entry_container(entry);
}

static inline const StoredValue *
next_value(ContainerCursor *cursor)
{
	return expect_container(container_next(cursor), JB_FOBJECT);
}

static inline ContainerEntry
unwrap(const StoredValue *value, ValueType *type)
{
	ContainerCursor cursor = container_start(value);

	if (JsonContainerSize(value) != 1 ||
		!value_type_from_name(container_next(&cursor).bytes, type))
		malformed();
	return container_next(&cursor);
}

static const Value *
decode_map(const JsonbContainer *object)
{
	Value *map = value_new(VALUE_M, (int) JsonContainerSize(object));
	ContainerCursor names = container_start(object);
	ContainerCursor values = container_values(object);

	for (int i = 0; i < map->count; i++)
	{
		map->attributes[i].name = container_next(&names).bytes;
		map->attributes[i].value = stored_decode(next_value(&values));
	}
	return map;
}

static const Value *
decode_array(const JsonbContainer *array, ValueType type)
{
	Value *value = value_new(type, (int) JsonContainerSize(array));
	ContainerCursor cursor = container_start(array);

	for (int i = 0; i < value->count; i++)
	{
		if (type == VALUE_L)
			value->elements[i] = stored_decode(next_value(&cursor));
		else
			value->members[i] = container_next(&cursor).bytes;
	}
	return value;
}

const Value *
stored_decode(const StoredValue *value)
{
	ValueType type;
	ContainerEntry content;

	if (value == NULL)
		return NULL;
	content = unwrap(value, &type);
	if (type_is_scalar(type))
		return value_new_scalar(type, content.bytes);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (type == VALUE_M)
		return decode_map(expect_container(content, JB_FOBJECT));
	if (type == VALUE_L || type_is_set(type))
		return decode_array(expect_container(content, JB_FARRAY), type);
	return value_new_flag(type, JBE_ISBOOL_TRUE(content.header));
}

static inline const JsonbContainer *
item_root(const Jsonb *item)
{
	if (!JB_ROOT_IS_OBJECT(item))
		malformed();
	return &item->root;
}

const Value *
stored_to_item(const Jsonb *item)
{
	return decode_map(item_root(item));
}

static const StoredValue *
find_member(const JsonbContainer *object, Str name)
{
	JsonbValue found;

	if (getKeyJsonValueFromContainer((JsonbContainer *) object, name.data,
									 name.len, &found) == NULL)
		return NULL;
	if (found.type != jbvBinary ||
		!JsonContainerIsObject(found.val.binary.data))
		malformed();
	return found.val.binary.data;
}

const StoredValue *
stored_attribute(const Jsonb *item, Str name)
{
	return item ? find_member(item_root(item), name) : NULL;
}

const StoredValue *
stored_member(const StoredValue *map, Str name)
{
	ValueType type;
	ContainerEntry content;

	if (map == NULL)
		return NULL;
	content = unwrap(map, &type);
	if (type != VALUE_M)
		return NULL;
	return find_member(expect_container(content, JB_FOBJECT), name);
}

const StoredValue *
stored_element(const StoredValue *list, int64 index)
{
	ValueType type;
	ContainerEntry content;
	const JsonbContainer *array;
	ContainerCursor cursor;

	if (list == NULL)
		return NULL;
	content = unwrap(list, &type);
	if (type != VALUE_L)
		return NULL;
	array = expect_container(content, JB_FARRAY);
	if (index < 0 || index >= JsonContainerSize(array))
		return NULL;
	cursor = container_seek(array, (int) index);
	return next_value(&cursor);
}

/*
 * Every item that a Query or Scan reads is measured, so this follows
 * value_size() without building the values.
 */
static int64 measure_value(const StoredValue *value);

static inline int64
measure_next(ContainerCursor *values)
{
	ContainerEntry entry = container_next(values);
	ValueType type;
	Str text;

	if (entry_is_typed_scalar(entry, &type, &text))
		return scalar_size(type, text);
	return measure_value(expect_container(entry, JB_FOBJECT));
}

static int64
measure_attributes(const JsonbContainer *object)
{
	ContainerCursor values = container_values(object);

	/* The names lie side by side, so they are measured as one string. */
	int64 size = escape_original_length(
		(Str){values.data, (int) values.offset});

	for (uint32 i = 0; i < JsonContainerSize(object); i++)
		size += measure_next(&values);
	return size;
}

static int64
measure_value(const StoredValue *value)
{
	ValueType type;
	ContainerEntry content = unwrap(value, &type);
	const JsonbContainer *parts;
	ContainerCursor cursor;
	int count;
	int64 size = 0;

	if (type_is_scalar(type))
		return scalar_size(type, content.bytes);
	if (type == VALUE_BOOL || type == VALUE_NULL)
		return 1;

	check_stack_depth();
	parts = expect_container(content,
							 type == VALUE_M ? JB_FOBJECT : JB_FARRAY);
	count = (int) JsonContainerSize(parts);
	if (type == VALUE_M)
		return document_overhead(count) + measure_attributes(parts);

	cursor = container_start(parts);
	for (int i = 0; i < count; i++)
		size += type == VALUE_L ? measure_next(&cursor) :
								  scalar_size(set_member_type(type),
											  container_next(&cursor).bytes);
	return type == VALUE_L ? document_overhead(count) + size : size;
}

int64
stored_item_size(const Jsonb *item)
{
	return measure_attributes(item_root(item));
}
