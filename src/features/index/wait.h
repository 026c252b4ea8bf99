/* Waits for the worker. */
#ifndef DYNAMO_INDEX_WAIT_H
#define DYNAMO_INDEX_WAIT_H

#include "core/table/table.h"

/*
 * Until the table's indexes hold every write committed so far, and have no
 * backfill left.  False if the deadline, by monotonic_now(), came first.
 */
extern bool index_wait(const Table *table, int64 deadline);

/* Only until a distributed table's changes have become tasks. */
extern bool index_wait_for_journal(const Table *table, int64 deadline);

#endif
