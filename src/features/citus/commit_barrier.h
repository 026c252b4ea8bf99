/*
 * A commit barrier pauses, on one node, the commits that write a distributed
 * table.
 *
 * A barrier has the id of the snapshot that it is for.  It opens by itself
 * after two seconds, so a coordinator that hangs cannot stop the writers.
 */
#ifndef DYNAMO_CITUS_COMMIT_BARRIER_H
#define DYNAMO_CITUS_COMMIT_BARRIER_H

#include "nodes/pg_list.h"

extern void commit_barriers_init(void);

/* Closes the barrier, unless it is closed already.  A rollback opens it. */
extern void commit_barrier_close(uint64 id, Oid table);

/* Waits for the shard's writers that are past the barrier, or are prepared. */
extern void commit_barrier_drain(Oid shard);

/* Raises lock_not_available if the barrier has already opened by itself. */
extern void commit_barrier_open(uint64 id);

/*
 * Waits at any closed barrier.  Call it before a commit or a PREPARE, with the
 * OIDs of the shards that the transaction wrote.
 */
extern void commit_barrier_pass(const List *shards);

#endif
