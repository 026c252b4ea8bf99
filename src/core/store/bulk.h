/* Writes many items at once, as the current user. */
#ifndef DYNAMO_STORE_BULK_H
#define DYNAMO_STORE_BULK_H

#include "core/table/keys.h"

typedef struct BulkWrite
{
	Key key;
	const Jsonb *item; /* valid and canonical; NULL deletes */
	bool is_unindexed; /* see entries_check_kept() */
} BulkWrite;

/*
 * The keys must differ.  Like an INSERT in SQL, and unlike a single write,
 * several puts take no locks on absent keys, and a trigger may skip some.
 */
extern void storage_write_many(Table *table, const BulkWrite *writes,
							   int count);

#endif
