/*
 * One snapshot of a distributed table: a held snapshot on each node, all with
 * the same id and of the same moment.
 */
#ifndef DYNAMO_CITUS_SNAPSHOT_H
#define DYNAMO_CITUS_SNAPSHOT_H

#include "core/table/table.h"
#include "core/task/held_snapshot.h"

extern void distributed_snapshots_init(void);

/*
 * Like held_snapshot_take().  Raises lock_not_available if it cannot pause the
 * table's commits; with may_retry, only after some seconds of trying.
 */
extern void distributed_snapshot_take(uint64 id, SnapshotUse use,
									  const Table *table, bool may_retry);

/*
 * Between these, the nodes read the shards with that snapshot.  The caller
 * sees to this server's, by making held_snapshot_open() the active snapshot.
 * Pass the first's result to the second.  An error needs no second call.
 */
extern bool distributed_snapshot_begin_reading(uint64 id);
extern void distributed_snapshot_end_reading(bool began);

/* On the other nodes, at once.  One that is out of reach is passed over. */
extern void distributed_snapshot_release(uint64 id);

/*
 * Changes whenever a shard moves.  Its rows are then too new for the snapshot
 * of the node that has them.
 */
extern int64 distributed_placement_hash(const Table *table);

#endif
