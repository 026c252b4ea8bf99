/* The rules that a table's keys and items must follow. */
#ifndef DYNAMO_TABLE_KEYS_H
#define DYNAMO_TABLE_KEYS_H

#include "core/table/table.h"

/* A checked primary key. */
typedef struct Key
{
	const Value *partition;
	const Value *sort; /* NULL if the table has no sort key */
	Datum pk;
	Datum sk;
} Key;

/*
 * Builds a key from a map that must hold the key attributes and nothing else.
 */
extern Key key_from_request(const Table *table, const Value *map);

/* These build a key from an item that is to be written. */
extern Key key_from_item(const Table *table, const Value *item);
extern Key key_from_stored(const Table *table, const Jsonb *item);

extern const Value *key_to_map(const Table *table, const Key *key);

/* Returns an item that has only the key attributes of this one. */
extern const Jsonb *key_of_stored(const Table *table, const Jsonb *item);

/*
 * Compares keys in a total order, in which items can be locked without
 * deadlock.
 */
extern int key_compare(const Key *a, const Key *b);

/*
 * Extends key_compare() to items of different tables: the global lock order.
 */
static inline int
item_order(const Table *table_a, const Key *a, const Table *table_b,
		   const Key *b)
{
	if (table_a->relid != table_b->relid)
		return table_a->relid < table_b->relid ? -1 : 1;
	return key_compare(a, b);
}

/* Hashes a key, differently for each relation. */
extern uint64 item_hash(Oid relid, const Key *key);

/* Makes a key independent of the memory of the item that it came from. */
extern void key_copy_values(Key *key);

/* Does the map have each attribute of the schema, with the right type? */
extern bool key_schema_matches(const KeySchema *schema, const Value *map);

/* Refuses a value that is empty or too long for its place in the schema. */
extern void key_check_value(const KeySchema *schema, int position,
							const Value *value);

/* Refuses a size past 400 KB. */
extern void item_check_bytes(int64 bytes);

static inline void
item_check_size(const Value *item)
{
	item_check_bytes(item_size(item));
}

#endif
