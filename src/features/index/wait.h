/* Waits for the index task to catch up with a table's writes. */
#ifndef DYNAMO_INDEX_WAIT_H
#define DYNAMO_INDEX_WAIT_H

#include "core/table/table.h"

/*
 * Waits until the table's indexes hold every write committed so far, and have
 * no backfill left.  Returns false if the deadline, by monotonic_now(), comes
 * first.
 */
extern bool index_wait(const Table *table, int64 deadline);

/* The same for a list of SecondaryIndex. */
extern bool index_wait_for_some(const Table *table, const List *indexes,
								int64 deadline);

/*
 * Waits only until a distributed table's changes have moved from its journal
 * to the index queue.
 */
extern bool index_wait_for_journal(const Table *table, int64 deadline);

#endif
