/* Creates and drops the relations behind a table. */
#ifndef DYNAMO_STORE_RELATION_H
#define DYNAMO_STORE_RELATION_H

#include "core/table/index_definition.h"

#ifdef USE_LZ4
#define ITEM_TYPE "jsonb COMPRESSION lz4"
#else
#define ITEM_TYPE "jsonb"
#endif

/* SQL for the type of a key's column. */
extern const char *relation_key_type(ValueType type);

/*
 * As the current user, who must have CREATE on the schema dynamo.  sharded
 * says that it is going to be distributed.
 */
extern void relation_create(const char *table_name, const Json *definition,
							bool sharded);

/* As the current user, who must own it. */
extern void relation_drop(const Table *table);

/* For one of the table's queued indexes.  The caller checks privileges. */
extern void relation_create_index(const Table *table,
								  const SecondaryIndex *index);
extern void relation_drop_index(const SecondaryIndex *index);

/* Tells the worker of an index whose relation a restore brings. */
extern void relation_register_index(const Table *table,
									const SecondaryIndex *index);

/* The SQL expression that a local index orders by, after pk. */
extern char *relation_local_sort_key(const KeySchema *table,
									 const KeySchema *index);

/* Gives a table's partitions and indexes to the owner of its relation. */
extern void relation_align_owner(Oid relid);

/* For a new relation in our own schemas, as its owner. */
extern void relation_revoke_default_privileges(const char *relation);

/* How many partitions the throughput in this definition calls for. */
extern int partitions_needed(const Json *table_or_index);

#endif
