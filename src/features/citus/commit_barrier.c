/*
 * A commit barrier pauses, on one node, the commits that write a distributed
 * table.
 *
 * A committing writer locks its shards and then looks for closed barriers.
 * The backend that takes a snapshot closes a barrier and then waits for those
 * locks, so at least one of the two sees the other.  The locks last through
 * PREPARE, and through a crash after it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/condition_variable.h"
#include "utils/wait_event.h"

#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"
#include "features/citus/commit_barrier.h"
#include "features/citus/shard.h"

#define MAX_BARRIERS 64
#define CLOSED_MILLISECONDS 2000

typedef struct Barrier
{
	Oid database;
	uint64 id;
	Oid table;
	int64 opens_at;
} Barrier;

typedef struct ClosedBarriers
{
	LWLock lock;
	ConditionVariable opening;
	int count;
	Barrier barriers[MAX_BARRIERS];
} ClosedBarriers;

static ClosedBarriers *closed;

/* If has_closed is set, this transaction has closed barrier closed_id. */
static bool has_closed;
static uint64 closed_id;

static Barrier *
find(uint64 id)
{
	Assert(LWLockHeldByMe(&closed->lock));

	for (Barrier *barrier = closed->barriers;
		 barrier < closed->barriers + closed->count; barrier++)
	{
		if (barrier->database == MyDatabaseId && barrier->id == id)
			return barrier;
	}
	return NULL;
}

/* Returns false if the barrier had already timed out. */
static bool
remove_barrier(uint64 id)
{
	Barrier *barrier;
	bool in_time = true;

	LWLockAcquire(&closed->lock, LW_EXCLUSIVE);
	barrier = find(id);
	if (barrier != NULL)
	{
		in_time = monotonic_now() < barrier->opens_at;
		*barrier = closed->barriers[--closed->count];
	}
	LWLockRelease(&closed->lock);
	if (barrier != NULL)
		ConditionVariableBroadcast(&closed->opening);
	return in_time;
}

static void
remove_own_barrier(void)
{
	if (has_closed)
		(void) remove_barrier(closed_id);
	has_closed = false;
}

void
commit_barrier_close(uint64 id, Oid table)
{
	if (closed_id != id)
		remove_own_barrier();
	LWLockAcquire(&closed->lock, LW_EXCLUSIVE);
	if (find(id) == NULL)
	{
		if (closed->count == MAX_BARRIERS)
			ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
					errmsg("too many snapshots of distributed tables are "
						   "being taken"));
		closed->barriers[closed->count++] = (Barrier){MyDatabaseId, id, table,
													  monotonic_now() +
														  CLOSED_MILLISECONDS};
		has_closed = true;
		closed_id = id;
	}
	LWLockRelease(&closed->lock);
}

void
commit_barrier_open(uint64 id)
{
	if (!remove_barrier(id))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("the nodes took too long to take their snapshots"));
}

static LockId
commit_lock(Oid shard)
{
	return (LockId){LOCK_SHARD_COMMIT, shard};
}

void
commit_barrier_drain(Oid shard)
{
	lock_await_holders(commit_lock(shard));
}

/*
 * Has this transaction written the table?  The lock on the table counts, so
 * that a transaction is also stopped on the node where it began.  If it were
 * prepared on one node and stopped on another, the first node could not drain
 * until the second had opened its barrier.
 */
static bool
has_written(Oid table, const List *shards)
{
	const ListCell *cell;

	foreach(cell, shards)
	{
		if (shard_table(lfirst_oid(cell)) == table)
			return true;
	}
	return relation_lock_is_held(table, RowExclusiveLock);
}

/*
 * Returns a barrier that stops this transaction, or one whose opens_at is 0 if
 * there is none.
 */
static Barrier
blocking_barrier(const List *shards)
{
	Barrier barriers[MAX_BARRIERS];
	int count;

	pg_memory_barrier();
	if (closed->count == 0)
		return (Barrier){0};
	LWLockAcquire(&closed->lock, LW_SHARED);
	count = closed->count;
	memcpy(barriers, closed->barriers, count * sizeof(Barrier));
	LWLockRelease(&closed->lock);

	for (int i = 0; i < count; i++)
	{
		if (barriers[i].database == MyDatabaseId &&
			barriers[i].opens_at > monotonic_now() &&
			has_written(barriers[i].table, shards))
			return barriers[i];
	}
	return (Barrier){0};
}

static bool
is_closed(uint64 id)
{
	bool found;

	LWLockAcquire(&closed->lock, LW_SHARED);
	found = find(id) != NULL;
	LWLockRelease(&closed->lock);
	return found;
}

/*
 * This wait ignores lock_timeout, because Citus only warns of a COMMIT that
 * fails.
 */
static void
await_opening(Barrier barrier)
{
	int64 left;

	while (is_closed(barrier.id) &&
		   (left = barrier.opens_at - monotonic_now()) > 0)
		(void) ConditionVariableTimedSleep(&closed->opening, left,
										   PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
}

void
commit_barrier_pass(const List *shards)
{
	for (;;)
	{
		const ListCell *cell;
		Barrier barrier;

		foreach(cell, shards)
			lock_acquire(commit_lock(lfirst_oid(cell)), RowExclusiveLock);
		barrier = blocking_barrier(shards);
		if (barrier.opens_at == 0)
			return;
		foreach(cell, shards)
			lock_release(commit_lock(lfirst_oid(cell)), RowExclusiveLock);
		await_opening(barrier);
	}
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	remove_own_barrier();
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
						SubTransactionId parent, void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		remove_own_barrier();
}

static void
initialize_barriers(void)
{
	shared_lock_initialize(&closed->lock);
	ConditionVariableInit(&closed->opening);
}

void
commit_barriers_init(void)
{
	shared_request("dynamo commit barriers", sizeof(ClosedBarriers), &closed,
				   initialize_barriers);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}
