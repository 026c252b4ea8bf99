/* What an item contributes to a secondary index. */
#include "postgres.h"

#include "core/item/ordered.h"
#include "core/item/stored.h"
#include "core/table/index_entry.h"
#include "core/table/keys.h"
#include "core/util/exception.h"
#include "core/messages/items.h"

/*
 * A btree entry holds 2,704 bytes, and escaping can double a sort key to
 * 2,048.  A local index also has the table's pk, of up to 576.  Parts that
 * need no order are shortened past these lengths.
 */
#define PARTITION_WHOLE_BYTES 128
#define GLOBAL_TIE_WHOLE_BYTES 128
#define LOCAL_TIE_WHOLE_BYTES 32

/* What DynamoDB counts for each entry of a local index. */
#define ENTRY_OVERHEAD_BYTES 100

typedef enum KeyFault
{
	KEY_USABLE,
	KEY_WRONG_TYPE,
	KEY_EMPTY,
	KEY_TOO_LONG
} KeyFault;

/* An item's values for the attributes of a schema. */
typedef struct KeyValues
{
	const Value *values[KEY_MAX_ATTRIBUTES];
	bool complete;

	/* The first fault, the attribute that has it, and the size by then. */
	KeyFault fault;
	int position;
	int size;
} KeyValues;

static int
size_limit(const KeySchema *schema, int position)
{
	return position < schema->partition_count ? PARTITION_KEY_MAX_BYTES :
												SORT_KEY_MAX_BYTES;
}

/*
 * The attributes of the partition key share one size limit, as do those of the
 * sort key.  *role_size is the running total.
 */
static KeyFault
find_fault(const KeySchema *schema, int position, const Value *value,
		   int *role_size)
{
	if (value->type != schema->attributes[position].type)
		return KEY_WRONG_TYPE;
	if (value->text.len == 0)
		return KEY_EMPTY;
	*role_size += scalar_size(value->type, value->text);
	return *role_size > size_limit(schema, position) ? KEY_TOO_LONG :
													   KEY_USABLE;
}

static KeyValues
read_key(const KeySchema *schema, const Jsonb *item)
{
	KeyValues key = {.complete = true};

	for (int i = 0; i < schema->count; i++)
	{
		const Value *value = stored_decode(
			stored_attribute(item, schema->attributes[i].name));

		key.values[i] = value;
		key.complete &= value != NULL;
		if (key.fault != KEY_USABLE)
			continue;
		if (i == schema->partition_count)
			key.size = 0;
		key.position = i;
		if (value != NULL)
			key.fault = find_fault(schema, i, value, &key.size);
	}
	return key;
}

static bool
is_usable(const KeyValues *key)
{
	return key->complete && key->fault == KEY_USABLE;
}

/* Joins values that must sort, and then values that need only differ. */
static Str
join_values(const Value *const *ordered, int ordered_count,
			const Value *const *distinct, int distinct_count, int whole_bytes)
{
	StringInfoData bytes;
	int start;

	initStringInfo(&bytes);
	for (int i = 0; i < ordered_count; i++)
		ordered_append(&bytes, ordered[i]);
	start = bytes.len;
	for (int i = 0; i < distinct_count; i++)
		ordered_append(&bytes, distinct[i]);
	ordered_shorten(&bytes, start, whole_bytes);
	return (Str){bytes.data, bytes.len};
}

Str
location_partition(const Value *const *values, int count)
{
	return join_values(NULL, 0, values, count, PARTITION_WHOLE_BYTES);
}

Str
location_local_sort(const Value *index_sort, const Value *table_sort)
{
	return join_values(&index_sort, 1, &table_sort, 1, LOCAL_TIE_WHOLE_BYTES);
}

const Location *
entry_locate(const Table *table, const SecondaryIndex *index,
			 const Jsonb *item)
{
	int partition_count = index->key.partition_count;
	KeyValues key = read_key(&index->key, item);
	KeyValues base;
	Location *location;

	if (!is_usable(&key))
		return NULL;
	base = read_key(&table->key, item);
	if (!is_usable(&base))
		return NULL;

	location = palloc(sizeof(Location));
	if (index->kind == INDEX_LOCAL)
		*location = (Location){STR(""), location_local_sort(key.values[1],
															base.values[1])};
	else
		*location = (Location){location_partition(key.values, partition_count),
							   join_values(key.values + partition_count,
										   index->key.count - partition_count,
										   base.values, table->key.count,
										   GLOBAL_TIE_WHOLE_BYTES)};
	return location;
}

bool
location_equal(const Location *a, const Location *b)
{
	if (a == NULL || b == NULL)
		return a == b;
	return str_equal(a->pk, b->pk) && str_equal(a->sk, b->sk);
}

const Jsonb *
entry_project(const SecondaryIndex *index, const Jsonb *item)
{
	Value *entry;
	const ListCell *cell;

	if (index->projects_all)
		return item;
	entry = value_new(VALUE_M, list_length(index->projected));
	entry->count = 0;
	foreach(cell, index->projected)
	{
		const Str *name = lfirst(cell);
		const Value *value = stored_decode(stored_attribute(item, *name));

		if (value != NULL)
			entry->attributes[entry->count++] = (NamedValue){*name, value};
	}
	map_sort(entry);
	return stored_from_item(entry);
}

EntryChange
entry_change(const Table *table, const SecondaryIndex *index, const Jsonb *old,
			 const Jsonb *new)
{
	EntryChange change = {entry_locate(table, index, old),
						  entry_locate(table, index, new)};

	if (change.from == NULL || !location_equal(change.from, change.to))
		return change;
	if (stored_equal(entry_project(index, old), entry_project(index, new)))
		return (EntryChange){0};
	change.rewritten = true;
	return change;
}

static NORETURN void
refuse_key(const SecondaryIndex *index, const KeyValues *key)
{
	const KeyAttribute *attribute = &index->key.attributes[key->position];

	if (key->fault == KEY_WRONG_TYPE)
		validation_error(MSG_INDEX_KEY_WRONG_TYPE, STR_ARG(attribute->name),
						 value_type_name(attribute->type).data,
						 value_type_name(key->values[key->position]->type)
							 .data,
						 index->name);
	if (key->fault == KEY_EMPTY)
		validation_error(MSG_INDEX_KEY_EMPTY,
						 attribute->type == VALUE_B ? "binary" : "string",
						 index->name, STR_ARG(attribute->name));
	validation_error(MSG_INDEX_KEY_TOO_LONG, STR_ARG(attribute->name),
					 key->size, size_limit(&index->key, key->position),
					 index->name);
}

static bool
key_is_unchanged(const KeySchema *schema, const KeyValues *key,
				 const Jsonb *old)
{
	KeyValues before = read_key(schema, old);

	for (int i = 0; i < schema->count; i++)
	{
		const Value *a = before.values[i];
		const Value *b = key->values[i];

		if (a == NULL || b == NULL ? a != b : !value_equal(a, b))
			return false;
	}
	return true;
}

static void
check_entry_size(const SecondaryIndex *index, const KeyValues *key,
				 const Jsonb *item)
{
	if (index->kind == INDEX_LOCAL && is_usable(key))
		item_check_bytes(stored_item_size(item) +
						 stored_item_size(entry_project(index, item)));
}

/* Of the indexes that refuse an item, DynamoDB blames the first by name. */
void
entries_check(const Table *table, const Jsonb *old, const Jsonb *new)
{
	const SecondaryIndex *blamed = NULL;
	KeyValues blamed_key;
	const ListCell *cell;

	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);
		KeyValues key = read_key(&index->key, new);

		check_entry_size(index, &key, new);
		if (key.fault == KEY_USABLE ||
			key_is_unchanged(&index->key, &key, old))
			continue;
		if (blamed == NULL || strcmp(index->name, blamed->name) < 0)
		{
			blamed = index;
			blamed_key = key;
		}
	}
	if (blamed != NULL)
		refuse_key(blamed, &blamed_key);
}

static void
check_empty_key(const SecondaryIndex *index, const Value *item,
				const Update *update)
{
	for (int i = 0; i < index->key.count; i++)
	{
		const KeyAttribute *attribute = &index->key.attributes[i];
		const Value *value = item ? map_get(item, attribute->name) :
									update_literal(update, attribute->name);

		if (value == NULL || value->type != attribute->type ||
			value->text.len > 0)
			continue;
		if (item != NULL)
			refuse_key(index, &(KeyValues){.fault = KEY_EMPTY, .position = i});
		validation_error(MSG_INDEX_KEY_SET_EMPTY,
						 value->type == VALUE_B ? "binary" : "string");
	}
}

void
entries_check_empty_keys(const Table *table, const Value *item,
						 const Update *update)
{
	const ListCell *cell;

	foreach(cell, table->indexes)
		check_empty_key(lfirst(cell), item, update);
}

bool
entries_check_kept(const Table *table, const Jsonb *item)
{
	const ListCell *cell;
	bool usable = true;

	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);
		KeyValues key = read_key(&index->key, item);

		if (index->kind == INDEX_LOCAL && key.fault != KEY_USABLE)
			refuse_key(index, &key);
		check_entry_size(index, &key, item);
		usable &= key.fault == KEY_USABLE;
	}
	return usable;
}

int64
entries_collection_size(const Table *table, const Jsonb *item)
{
	const ListCell *cell;
	int64 size;

	if (item == NULL)
		return 0;
	size = stored_item_size(item);
	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (index->kind == INDEX_LOCAL &&
			stored_attribute(item, index->key.attributes[1].name) != NULL)
			size += stored_item_size(entry_project(index, item)) +
					ENTRY_OVERHEAD_BYTES;
	}
	return size;
}
