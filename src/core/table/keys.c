/* The rules that a table's keys and items must follow. */
#include "postgres.h"

#include "common/hashfn.h"

#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/table/keys.h"
#include "core/util/exception.h"
#include "core/messages/items.h"

void
key_check_value(const KeySchema *schema, int position, const Value *value)
{
	int size = scalar_size(value->type, value->text);

	if (size == 0)
		validation_error(MSG_KEY_EMPTY,
						 value->type == VALUE_B ? "binary" : "string",
						 STR_ARG(schema->attributes[position].name));
	if (position < schema->partition_count && size > PARTITION_KEY_MAX_BYTES)
		validation_error(MSG_PARTITION_KEY_TOO_LONG, PARTITION_KEY_MAX_BYTES);
	if (position >= schema->partition_count && size > SORT_KEY_MAX_BYTES)
		validation_error(MSG_SORT_KEY_TOO_LONG, SORT_KEY_MAX_BYTES);
}

bool
key_schema_matches(const KeySchema *schema, const Value *map)
{
	for (int i = 0; i < schema->count; i++)
	{
		const Value *value = map_get(map, schema->attributes[i].name);

		if (value == NULL || value->type != schema->attributes[i].type)
			return false;
	}
	return true;
}

static Key
make_key(const KeySchema *schema, const Value *const *values)
{
	Key key = {values[0], values[1]};

	for (int i = 0; i < schema->count; i++)
	{
		const KeyAttribute *attribute = &schema->attributes[i];

		if (values[i] == NULL)
			validation_error(MSG_KEY_MISSING, STR_ARG(attribute->name));
		if (values[i]->type != attribute->type)
			validation_error(MSG_KEY_WRONG_TYPE, STR_ARG(attribute->name),
							 value_type_name(attribute->type).data,
							 value_type_name(values[i]->type).data);
		key_check_value(schema, i, values[i]);
	}
	key.pk = key_partition_datum(key.partition);
	if (key.sort != NULL)
		key.sk = key_sort_datum(key.sort);
	return key;
}

Key
key_from_item(const Table *table, const Value *item)
{
	const Value *values[KEY_MAX_ATTRIBUTES] = {0};

	for (int i = 0; i < table->key.count; i++)
		values[i] = map_get(item, table->key.attributes[i].name);
	return make_key(&table->key, values);
}

Key
key_from_stored(const Table *table, const Jsonb *item)
{
	const Value *values[KEY_MAX_ATTRIBUTES] = {0};

	for (int i = 0; i < table->key.count; i++)
		values[i] = stored_decode(
			stored_attribute(item, table->key.attributes[i].name));
	return make_key(&table->key, values);
}

Key
key_from_request(const Table *table, const Value *map)
{
	if (map->count != table->key.count ||
		!key_schema_matches(&table->key, map))
		validation_error(MSG_KEY_MISMATCH);
	return key_from_item(table, map);
}

const Value *
key_to_map(const Table *table, const Key *key)
{
	Value *map = value_new(VALUE_M, table->key.count);

	for (int i = 0; i < map->count; i++)
		map->attributes[i] = (NamedValue){table->key.attributes[i].name,
										  i == 0 ? key->partition : key->sort};
	map_sort(map);
	return map;
}

const Jsonb *
key_of_stored(const Table *table, const Jsonb *item)
{
	Key key = key_from_stored(table, item);

	return stored_from_item(key_to_map(table, &key));
}

static const Value *
copy_scalar(const Value *value)
{
	return value ? value_new_scalar(value->type, str_copy(value->text)) : NULL;
}

void
key_copy_values(Key *key)
{
	key->partition = copy_scalar(key->partition);
	key->sort = copy_scalar(key->sort);
}

int
key_compare(const Key *a, const Key *b)
{
	int order = str_compare(a->partition->text, b->partition->text);

	if (order == 0 && a->sort != NULL)
		order = str_compare(a->sort->text, b->sort->text);
	return order;
}

static uint64
hash_text(Str text, uint64 seed)
{
	return hash_bytes_extended((const unsigned char *) text.data, text.len,
							   seed);
}

uint64
item_hash(Oid relid, const Key *key)
{
	uint64 hash = hash_text(key->partition->text, relid);

	return key->sort ? hash_text(key->sort->text, hash) : hash;
}

void
item_check_bytes(int64 bytes)
{
	if (bytes > ITEM_MAX_BYTES)
		item_too_large();
}
