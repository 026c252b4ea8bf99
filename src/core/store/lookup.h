/* Finds a row in its partition's primary key, without SQL. */
#ifndef DYNAMO_STORE_LOOKUP_H
#define DYNAMO_STORE_LOOKUP_H

#include "access/genam.h"
#include "executor/tuptable.h"

#include "core/table/keys.h"

/* Starts a scan of the primary key for one key.  It checks no privilege. */
extern SysScanDesc lookup_begin(Relation partition, const Key *key,
								Snapshot snapshot);

/*
 * Stores in the slot the key's row, if the snapshot sees one.  It checks no
 * privilege.  The partition must have its primary key.
 */
extern bool lookup_row(Relation partition, const Key *key, Snapshot snapshot,
					   TupleTableSlot *row);

/* Returns a detoasted copy of the row's item. */
extern const Jsonb *lookup_copy_item(Relation partition, TupleTableSlot *row);

/*
 * Reads the item as a SELECT would.  InvalidSnapshot stands for a fresh
 * snapshot.  Returns false if only SQL can decide what the current user may
 * see.
 */
extern bool lookup_item(const Table *table, const Key *key, Snapshot snapshot,
						const Jsonb **item);

#endif
