/*
 * Keeps SQL from seeing an HTTP commit that a crash or a failover could undo.
 */
#ifndef DYNAMO_STORE_READ_BARRIER_H
#define DYNAMO_STORE_READ_BARRIER_H

#include "executor/spi.h"

#include "core/table/table.h"

extern void read_barrier_init(void);

/* Waits as a SELECT would, for a read that skips the executor. */
extern void read_barrier_await(Oid relid, Snapshot snapshot);

/*
 * Lets the next statement, which runs this plan on one partition key, start
 * without waiting, unless users' code would see its rows.  The caller must
 * then call durable_read_await() before it uses the result.
 */
extern void read_barrier_defer(const Table *table, SPIPlanPtr plan);

/* Call this when a write meets a change that is newer than its snapshot. */
extern void read_barrier_after_conflict(void);

/* Call this when a uniqueness check finds this committed row. */
extern void read_barrier_after_duplicate(TupleTableSlot *row);

#endif
