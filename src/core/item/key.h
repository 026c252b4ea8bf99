/* Key attributes, and the form that they take in a table's key columns. */
#ifndef DYNAMO_ITEM_KEY_H
#define DYNAMO_ITEM_KEY_H

#include "core/item/value.h"

#define PARTITION_KEY_MAX_BYTES 2048
#define SORT_KEY_MAX_BYTES 1024

/* A shortened key is longer than this, so it can equal no whole key. */
#define WHOLE_KEY_MAX_BYTES 512

/* A table has one attribute in each role at most; a global index, four. */
#define KEY_MAX_ATTRIBUTES_PER_ROLE 4
#define KEY_MAX_ATTRIBUTES (2 * KEY_MAX_ATTRIBUTES_PER_ROLE)

typedef struct KeyAttribute
{
	Str name;
	ValueType type; /* S, N or B */
} KeyAttribute;

typedef struct KeySchema
{
	int partition_count; /* these come first; the rest are sort attributes */
	int count;
	KeyAttribute attributes[KEY_MAX_ATTRIBUTES];
} KeySchema;

#define NO_POSITION (-1)

/* Returns NO_POSITION if the key has no such attribute. */
extern int key_schema_position(const KeySchema *schema, Str name);

static inline bool
key_schema_has(const KeySchema *schema, Str name)
{
	return key_schema_position(schema, name) != NO_POSITION;
}

/* text, numeric or bytea. */
extern Oid key_column_type(ValueType type);

/*
 * What the columns pk and sk hold.  The two longest legal keys would overflow
 * a btree entry, so a long partition key, which needs only equality, is cut to
 * a prefix and a digest.
 */
extern Datum key_partition_datum(const Value *value);
extern Datum key_sort_datum(const Value *value);

/* The same for a partition key given as a stored string or as raw bytes. */
extern Datum key_shorten(ValueType type, Str bytes);

extern bool key_datum_equal(ValueType type, Datum a, Datum b);
extern uint32 key_hash(Oid column_type, Datum key);

#endif
