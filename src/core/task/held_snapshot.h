/*
 * Snapshots that outlive the transaction that took them, so that a background
 * job can read a table as it was when the job was asked for.
 *
 * A held snapshot goes by a random id, and serves only the role that took it.
 * It lasts until it is released, for a day at most, and never past a restart.
 */
#ifndef DYNAMO_TASK_HELD_SNAPSHOT_H
#define DYNAMO_TASK_HELD_SNAPSHOT_H

#include "nodes/pg_list.h"
#include "utils/snapshot.h"

/*
 * What a snapshot is for, which decides how core/store/snapshot_guard.c acts.
 */
typedef enum SnapshotUse
{
	SNAPSHOT_FOR_BACKUP,
	SNAPSHOT_FOR_EXPORT,
	SNAPSHOT_FOR_SHARDS /* on a node of Citus; the coordinator has the table */
} SnapshotUse;

typedef struct SnapshotHolder
{
	SnapshotUse use;
	TransactionId taker; /* the transaction that took it, if that has an id */
} SnapshotHolder;

extern void held_snapshots_init(void);

/*
 * Holds this transaction's snapshot, unless one with that id is held already.
 * It is released if the current subtransaction is rolled back.  Nothing that
 * this transaction writes, before or after, is in it for another to see.
 */
extern void held_snapshot_take(uint64 id, SnapshotUse use, Oid relid);

/*
 * The same, but it shows what this transaction has written so far.  Returns
 * false, and holds nothing, if too many transactions are newer than its
 * snapshot.
 *
 * Another process cannot tell those writes from later ones.  So if the table
 * is written again, the snapshot is overtaken, and must be read before the
 * commit.
 */
extern bool held_snapshot_take_with_own_writes(uint64 id, SnapshotUse use,
											   Oid relid);
extern void held_snapshots_note_write(Oid relid);
extern bool held_snapshot_is_overtaken(uint64 id);

/* Moves the held snapshot forward to the present. */
extern void held_snapshot_retake(uint64 id);

/*
 * Returns a registered copy, which also shows this transaction's earlier
 * writes, and outlasts a release.  Raises an error if the held one is gone.
 */
extern Snapshot held_snapshot_open(uint64 id);

extern void held_snapshot_release(uint64 id);
extern void held_snapshot_release_at_commit(uint64 id);

/* This is a cheap test, since it is nearly always false. */
extern bool held_snapshots_exist(void);

/* Returns a SnapshotHolder for each snapshot that is held for the table. */
extern List *held_snapshots_of(Oid relid);

/*
 * The launcher calls this in a transaction, with the databases' OIDs.  If it
 * returns true, that transaction must stay open until the next call.
 */
extern bool held_snapshots_protect(const List *databases);

#endif
