/*
 * The sizes of item collections: of a table with local indexes, the items and
 * entries that share a partition key.
 */
#ifndef DYNAMO_INDEX_COLLECTIONS_H
#define DYNAMO_INDEX_COLLECTIONS_H

#include "core/table/keys.h"

/* Refuses a write that takes its collection further past the limit. */
extern void collections_check(Table *table, const Key *key, const Jsonb *old,
							  const Jsonb *new);

/* DynamoDB's ItemCollectionMetrics. */
extern Json *collections_metrics(Table *table, const Key *key);

/* For the worker, as the table's owner: adds up tasks of growth. */
extern void collections_apply(Table *table, List *tasks);

#endif
