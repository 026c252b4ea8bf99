/* One snapshot of a distributed table: see DistributedSnapshots. */
#ifndef DYNAMO_CITUS_SNAPSHOT_H
#define DYNAMO_CITUS_SNAPSHOT_H

#include "core/table/table.h"
#include "core/task/held_snapshot.h"

extern void distributed_snapshots_init(void);

extern void distributed_snapshot_take(uint64 id, SnapshotUse use,
									  const Table *table, bool may_retry);
extern bool distributed_snapshot_begin_reading(uint64 id);
extern void distributed_snapshot_end_reading(bool began);
extern void distributed_snapshot_release(uint64 id);
extern int64 distributed_placement_hash(const Table *table);

#endif
