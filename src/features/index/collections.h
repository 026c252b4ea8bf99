/*
 * The sizes of item collections.  In a table with local indexes, an item
 * collection is the items and index entries that share a partition key.
 */
#ifndef DYNAMO_INDEX_COLLECTIONS_H
#define DYNAMO_INDEX_COLLECTIONS_H

#include "core/table/keys.h"

/* Refuses a write that takes its collection further past the limit. */
extern void collections_check(Table *table, const Key *key, const Jsonb *old,
							  const Jsonb *new);

/* Returns DynamoDB's ItemCollectionMetrics for the key's collection. */
extern Json *collections_metrics(Table *table, const Key *key);

/*
 * Adds QUEUE_GROWTH changes to the stored sizes.  The index task calls this as
 * the table's owner.
 */
extern void collections_apply(Table *table, List *changes);

#endif
