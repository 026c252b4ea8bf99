/* Creates and drops the relations behind a table. */
#ifndef DYNAMO_STORE_RELATION_H
#define DYNAMO_STORE_RELATION_H

#include "core/table/table.h"

#ifdef USE_LZ4
#define ITEM_TYPE "jsonb COMPRESSION lz4"
#else
#define ITEM_TYPE "jsonb"
#endif

/*
 * These leave room on each page for an item's next version, so that updates
 * are HOT, and avoid TOAST for an item of which a page can hold two.
 */
#define PARTITION_OPTIONS "fillfactor = 85, toast_tuple_target = 4064"

#define ITEM_COLUMN "item " ITEM_TYPE " NOT NULL"

/* Returns SQL for the type of a key's column. */
extern const char *relation_key_type(ValueType type);

/*
 * Creates a table's relations as the current user, who must have CREATE on the
 * schema dynamo.  sharded says that the table is going to be distributed.
 */
extern void relation_create(const char *table_name, const Json *definition,
							bool sharded);

/* Drops the table as the current user, who must own it. */
extern void relation_drop(const Table *table);

/*
 * Gives a new parent the partitions that the definition of its table or index
 * calls for.  No user may have had the chance to attach code to it.
 */
extern void relation_create_partitions(const char *parent,
									   const char *table_name,
									   const char *prefix,
									   const Json *definition, bool sharded,
									   const char *access_method);

/*
 * Changes the owner of a relation and its partitions, checking no privilege.
 */
extern void relation_change_owner(Oid relid, Oid owner);

/* Returns the SQL expression that a local index orders by, after pk. */
extern char *relation_local_sort_key(const KeySchema *table,
									 const KeySchema *index);

/* Gives a table's partitions and indexes to the owner of its relation. */
extern void relation_align_owner(Oid relid);

/* Call this for a new relation in the extension's schemas, as its owner. */
extern void relation_revoke_default_privileges(const char *relation);

/* Returns how many partitions the throughput in this definition calls for. */
extern int partitions_needed(const Json *table_or_index);

/*
 * Like partitions_needed(), but returns 1 for the default throughput.
 * Most such tables stay small, and each partition costs four relations.
 */
extern int partitions_while_small(const Json *table_or_index);

#endif
