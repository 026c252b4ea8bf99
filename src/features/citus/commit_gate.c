/*
 * A pause in the commits that write a distributed table, on one node.
 *
 * A writer locks its shards and then looks at the gates.  The other side
 * closes a gate and then waits for those locks, so one of them sees the other.
 * The locks last through PREPARE, and through a crash after it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/condition_variable.h"
#include "utils/wait_event.h"

#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"
#include "features/citus/commit_gate.h"
#include "features/citus/shard.h"

#define MAX_GATES 64
#define CLOSED_MILLISECONDS 2000

typedef struct Gate
{
	Oid database;
	uint64 id;
	Oid table;
	int64 opens_at;
} Gate;

typedef struct ClosedGates
{
	LWLock lock;
	ConditionVariable opening;
	int count;
	Gate gates[MAX_GATES];
} ClosedGates;

static ClosedGates *closed;

/* The gate that this transaction has closed, if has_closed. */
static bool has_closed;
static uint64 closed_id;

static Gate *
find(uint64 id)
{
	for (Gate *gate = closed->gates; gate < closed->gates + closed->count;
		 gate++)
	{
		if (gate->database == MyDatabaseId && gate->id == id)
			return gate;
	}
	return NULL;
}

/* False if it had opened by itself. */
static bool
remove_gate(uint64 id)
{
	Gate *gate;
	bool in_time = true;

	LWLockAcquire(&closed->lock, LW_EXCLUSIVE);
	gate = find(id);
	if (gate != NULL)
	{
		in_time = monotonic_now() < gate->opens_at;
		*gate = closed->gates[--closed->count];
	}
	LWLockRelease(&closed->lock);
	if (gate != NULL)
		ConditionVariableBroadcast(&closed->opening);
	return in_time;
}

static void
remove_own_gate(void)
{
	if (has_closed)
		(void) remove_gate(closed_id);
	has_closed = false;
}

void
commit_gate_close(uint64 id, Oid table)
{
	if (closed_id != id)
		remove_own_gate();
	LWLockAcquire(&closed->lock, LW_EXCLUSIVE);
	if (find(id) == NULL)
	{
		if (closed->count == MAX_GATES)
			ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
					errmsg("too many snapshots of distributed tables are "
						   "being taken"));
		closed->gates[closed->count++] = (Gate){MyDatabaseId, id, table,
												monotonic_now() +
													CLOSED_MILLISECONDS};
		has_closed = true;
		closed_id = id;
	}
	LWLockRelease(&closed->lock);
}

void
commit_gate_open(uint64 id)
{
	if (!remove_gate(id))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("the nodes took too long to take their snapshots"));
}

static LockId
commit_lock(Oid shard)
{
	return (LockId){LOCK_SHARD_COMMIT, shard};
}

void
commit_gate_drain(Oid shard)
{
	lock_await_holders(commit_lock(shard));
}

/*
 * A transaction is also stopped where it began, by its lock on the table.  If
 * it were prepared on one node and stopped on another, the first could not
 * drain until the second had opened.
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

/* A gate that stops this transaction.  Its opens_at is 0 if there is none. */
static Gate
gate_in_the_way(const List *shards)
{
	Gate gates[MAX_GATES];
	int count;

	pg_memory_barrier();
	if (closed->count == 0)
		return (Gate){0};
	LWLockAcquire(&closed->lock, LW_SHARED);
	count = closed->count;
	memcpy(gates, closed->gates, count * sizeof(Gate));
	LWLockRelease(&closed->lock);

	for (int i = 0; i < count; i++)
	{
		if (gates[i].database == MyDatabaseId &&
			gates[i].opens_at > monotonic_now() &&
			has_written(gates[i].table, shards))
			return gates[i];
	}
	return (Gate){0};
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

/* lock_timeout does not apply: Citus only warns of a COMMIT that fails. */
static void
await_opening(Gate gate)
{
	int64 left;

	while (is_closed(gate.id) && (left = gate.opens_at - monotonic_now()) > 0)
		(void) ConditionVariableTimedSleep(&closed->opening, left,
										   PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
}

void
commit_gate_pass(const List *shards)
{
	for (;;)
	{
		const ListCell *cell;
		Gate gate;

		foreach(cell, shards)
			lock_acquire(commit_lock(lfirst_oid(cell)), RowExclusiveLock);
		gate = gate_in_the_way(shards);
		if (gate.opens_at == 0)
			return;
		foreach(cell, shards)
			lock_release(commit_lock(lfirst_oid(cell)), RowExclusiveLock);
		await_opening(gate);
	}
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	remove_own_gate();
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
						SubTransactionId parent, void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		remove_own_gate();
}

static void
initialize_gates(void)
{
	shared_lock_initialize(&closed->lock);
	ConditionVariableInit(&closed->opening);
}

void
commit_gates_init(void)
{
	shared_request("dynamo commit gates", sizeof(ClosedGates), &closed,
				   initialize_gates);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}
