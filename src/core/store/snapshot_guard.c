/*
 * Keeps a table's rows in place while a held snapshot has yet to read them.
 *
 * TRUNCATE, DROP and an ALTER TABLE that rewrites do not respect old
 * snapshots, and a job that is waiting to run holds no lock to stop them.
 * Whoever takes a snapshot keeps the table locked until the snapshot is held,
 * so a check under the command's own lock misses none.  By then the command
 * cannot wait, since the job needs the table.  So the commands that can wait
 * do so before they lock the table.
 *
 * VACUUM FULL, CLUSTER and splits keep every row that a snapshot can see.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "core/store/snapshot_guard.h"
#include "core/task/held_snapshot.h"
#include "core/util/exception.h"
#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "core/messages/tables.h"

#define POLL_MILLISECONDS 20

static object_access_hook_type next_object_access;

static Oid
table_of(Oid relid)
{
	return get_rel_relispartition(relid) ? get_partition_parent(relid, true) :
										   relid;
}

static bool
is_our_own(const SnapshotHolder *holder)
{
	return TransactionIdIsCurrentTransactionId(holder->taker);
}

static void
refuse_if_held(Oid table)
{
	List *holders = held_snapshots_of(table);
	const SnapshotHolder *holder = holders ? linitial(holders) : NULL;

	if (holder != NULL)
		ereport(ERROR,
				errexception(EXC_RESOURCE_IN_USE, MSG_TABLE_IS_BEING,
							 holder->use == SNAPSHOT_FOR_BACKUP ? "backed up" :
																  "exported",
							 get_rel_name(table)),
				errhint(is_our_own(holder) ?
							"Commit first, so that the job can run." :
							"Wait for the job, which dynamo_jobs shows, or "
							"cancel it."));
}

void
snapshot_guard_check(Oid relid)
{
	if (held_snapshots_exist())
		refuse_if_held(table_of(relid));
}

/*
 * Returns a holder to wait for, or NULL if there is none or if the wait would
 * never end.
 */
static const SnapshotHolder *
next_to_await(Oid table, bool only_exports)
{
	const SnapshotHolder *next = NULL;
	ListCell *cell;

	foreach(cell, held_snapshots_of(table))
	{
		next = lfirst(cell);
		if (is_our_own(next) ||
			(only_exports && next->use != SNAPSHOT_FOR_EXPORT))
			return NULL;
	}
	return next;
}

/*
 * Waits for the jobs that hold a snapshot of the table.  To the user this is a
 * wait for a lock, so lock_timeout bounds it.
 */
static void
await_jobs(Oid table, bool only_exports)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo snapshot wait",
												 ALLOCSET_SMALL_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	int64 began = monotonic_now();
	const SnapshotHolder *holder;

	while (!relation_lock_is_held(table, AccessExclusiveLock) &&
		   (holder = next_to_await(table, only_exports)) != NULL)
	{
		if (LockTimeout > 0 && monotonic_now() - began >= LockTimeout)
			ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
					errmsg("canceling statement due to lock timeout"),
					errdetail("A backup or export has yet to read the "
							  "table."));

		/*
		 * The transaction that took the snapshot may be waiting for ours.
		 * Waiting on its lock lets PostgreSQL detect that deadlock.
		 */
		if (TransactionIdIsValid(holder->taker))
			XactLockTableWait(holder->taker, NULL, NULL, XLTW_None);
		ResetLatch(MyLatch);
		monotonic_sleep(LockTimeout > 0 ? Min(LockTimeout, POLL_MILLISECONDS) :
										  POLL_MILLISECONDS);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(memory);
}

/* This ignores backups: DynamoDB refuses to delete a table during a backup. */
void
snapshot_guard_await_exports(Oid table)
{
	if (held_snapshots_exist())
		await_jobs(table, true);
}

/*
 * PostgreSQL calls this for a relation that TRUNCATE names before locking it,
 * and for the partitions afterwards.
 */
static void
before_truncate(Oid relid)
{
	Oid table = table_of(relid);

	if (!relation_lock_is_held(relid, AccessExclusiveLock))
		await_jobs(table, false);
	refuse_if_held(table);
}

static void
on_object_access(ObjectAccessType access, Oid class_id, Oid object_id,
				 int column, void *argument)
{
	if (next_object_access != NULL)
		next_object_access(access, class_id, object_id, column, argument);
	if (class_id != RelationRelationId || column != 0 ||
		!held_snapshots_exist())
		return;
	if (access == OAT_TRUNCATE)
		before_truncate(object_id);
	else if (access == OAT_DROP)
		refuse_if_held(object_id);
}

void
snapshot_guard_init(void)
{
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
}
