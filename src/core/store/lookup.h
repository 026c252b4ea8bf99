/* Finds a row in its partition's primary key, without SQL. */
#ifndef DYNAMO_STORE_LOOKUP_H
#define DYNAMO_STORE_LOOKUP_H

#include "access/genam.h"

#include "core/table/keys.h"

/* Starts a scan of the primary key for one key.  It checks no privilege. */
extern SysScanDesc lookup_begin(Relation partition, const Key *key,
								Snapshot snapshot);

/*
 * Reads the item as a SELECT would.  InvalidSnapshot stands for a fresh
 * snapshot.  Returns false if only SQL can decide what the current user may
 * see.
 */
extern bool lookup_item(const Table *table, const Key *key, Snapshot snapshot,
						const Jsonb **item);

#endif
