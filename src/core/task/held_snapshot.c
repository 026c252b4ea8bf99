/*
 * Snapshots that outlive the transaction that took them.
 *
 * A snapshot is a few transaction ids, which wait here in shared memory.  It
 * stays good only while some process's xmin keeps VACUUM from the rows that it
 * sees.  The taker's does until the launcher has adopted it, and a reader sets
 * its own before it lets go of our lock, so there is never a gap.
 *
 * The launcher does this because it is always running, never waits for a user,
 * and has nothing to commit.  A process for each snapshot would not fit in
 * max_worker_processes, and the job worker loses its xmin at each commit.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/condition_variable.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#include "core/task/held_snapshot.h"
#include "core/util/background.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"

#define MAX_HELD 256

/* Room for the ids of about a thousand transactions that are writing. */
#define SNAPSHOT_BYTES 4096

/* A snapshot with its own writes lists the transactions since it was taken. */
#define MAX_NEWER_TRANSACTIONS 256

#define LIFE_HOURS 24
#define ADOPTION_MILLISECONDS 10000

typedef struct Held
{
	Oid database; /* InvalidOid for a free place */
	uint64 id;
	Oid role;
	Oid relid;
	SnapshotHolder holder;
	int64 expires;
	bool adopted; /* the launcher's xmin covers it */
	TransactionId xmin;
	char serialized[SNAPSHOT_BYTES];
} Held;

typedef struct Shelf
{
	LWLock lock;
	ConditionVariable adoption;
	Latch *launcher;
	int count;
	Held held[MAX_HELD];
} Shelf;

/* A snapshot to release if a subtransaction ends in a certain way. */
typedef struct PendingRelease
{
	uint64 id;
	SubTransactionId subtransaction;
	bool at_commit; /* or else at a rollback */
	bool has_job;
} PendingRelease;

/* A snapshot of this transaction's that shows its own writes. */
typedef struct OwnWrites
{
	uint64 id;
	Oid relid;
	CommandId command; /* the first whose writes it does not show */
	bool overtaken;
} OwnWrites;

static Shelf *shelf;

/* These lists are in TopTransactionContext. */
static List *pending_releases;
static List *own_writes;

#define foreach_held(each) \
	for (Held *each = shelf->held; each < shelf->held + MAX_HELD; each++) \
		if (OidIsValid(each->database))

static Held *
find(uint64 id)
{
	foreach_held(held)
	{
		if (held->database == MyDatabaseId && held->id == id)
			return held;
	}
	return NULL;
}

static Held *
require_adopted(uint64 id)
{
	Held *held = find(id);

	if (held == NULL || !held->adopted || held->role != GetUserId())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the snapshot of the table was lost in a restart, or "
					   "expired after %d hours",
					   LIFE_HOURS),
				errhint("Start a new backup or export."));
	return held;
}

static void
wake_launcher(void)
{
	if (shelf->launcher != NULL)
		SetLatch(shelf->launcher);
}

static void
forget(Held *held)
{
	held->database = InvalidOid;
	shelf->count--;
}

void
held_snapshot_release(uint64 id)
{
	Held *held;

	LWLockAcquire(&shelf->lock, LW_EXCLUSIVE);
	held = find(id);
	if (held != NULL)
	{
		forget(held);
		wake_launcher();
	}
	LWLockRelease(&shelf->lock);
}

static void
add_pending_release(PendingRelease release)
{
	MemoryContext outer = MemoryContextSwitchTo(TopTransactionContext);

	release.subtransaction = GetCurrentSubTransactionId();
	pending_releases = lappend(pending_releases,
							   memcpy(palloc(sizeof(release)), &release,
									  sizeof(release)));
	MemoryContextSwitchTo(outer);
}

void
held_snapshot_release_at_commit(uint64 id)
{
	add_pending_release((PendingRelease){id, .at_commit = true});
}

/* A snapshot that lists no transaction may have no array. */
static SnapshotData
copy_with_room(Snapshot snapshot, uint32 more_transactions)
{
	SnapshotData copy = *snapshot;

	copy.xip = palloc((copy.xcnt + more_transactions) * sizeof(TransactionId));
	if (copy.xcnt > 0)
		memcpy(copy.xip, snapshot->xip, copy.xcnt * sizeof(TransactionId));
	return copy;
}

/*
 * A copy in which every transaction from xmax up to end is running, but for
 * our own.  A snapshot never lists that one, so it then counts as committed.
 */
static SnapshotData
showing_own_writes(Snapshot snapshot, TransactionId end)
{
	SnapshotData copy = copy_with_room(snapshot, end - snapshot->xmax);

	while (copy.xmax != end)
	{
		if (copy.xmax != GetTopTransactionIdIfAny())
			copy.xip[copy.xcnt++] = copy.xmax;
		TransactionIdAdvance(copy.xmax);
	}
	return copy;
}

/* Returns a copy of the snapshot that lists our transaction as running. */
static SnapshotData
hiding_own_writes(Snapshot snapshot)
{
	TransactionId own = GetTopTransactionIdIfAny();
	SnapshotData copy = copy_with_room(snapshot, 1);

	if (TransactionIdIsValid(own) && TransactionIdPrecedes(own, copy.xmax))
		copy.xip[copy.xcnt++] = own;
	return copy;
}

/* Subtransactions are left to pg_subtrans, which bounds the size. */
static void
store(Held *held, SnapshotData copy)
{
	copy.suboverflowed = true;
	copy.subxcnt = 0;
	if (EstimateSnapshotSpace(&copy) > SNAPSHOT_BYTES)
		exception_raise(EXC_LIMIT_EXCEEDED,
						"Too many transactions are in progress to hold a "
						"snapshot");
	SerializeSnapshot(&copy, held->serialized);
	held->xmin = copy.xmin;
}

static void
add(uint64 id, SnapshotUse use, Oid relid, SnapshotData snapshot)
{
	Held *held = shelf->held;

	if (shelf->count == MAX_HELD)
		exception_raise(EXC_LIMIT_EXCEEDED,
						"%d backups and exports are in progress already",
						MAX_HELD);
	while (OidIsValid(held->database))
		held++;
	*held = (Held){.id = id,
				   .role = GetUserId(),
				   .relid = relid,
				   .holder = {use, GetTopTransactionIdIfAny()},
				   .expires = monotonic_now() +
							  INT64CONST(1000) * SECS_PER_HOUR * LIFE_HOURS};
	store(held, snapshot);
	add_pending_release((PendingRelease){id, .has_job = OidIsValid(relid)});
	held->database = MyDatabaseId;
	shelf->count++;
	wake_launcher();
}

static bool
is_adopted(uint64 id)
{
	const Held *held;
	bool adopted;

	LWLockAcquire(&shelf->lock, LW_SHARED);
	held = find(id);
	adopted = held != NULL && held->adopted;
	LWLockRelease(&shelf->lock);
	return adopted;
}

static void
await_adoption(uint64 id)
{
	int64 deadline = monotonic_now() + ADOPTION_MILLISECONDS;

	while (!is_adopted(id))
	{
		int64 left = deadline - monotonic_now();

		if (left <= 0)
			ereport(ERROR,
					errexception(EXC_UNAVAILABLE,
								 "The dynamo launcher is not running, so no "
								 "snapshot can be held"),
					errhint("See the server's log, and "
							"max_worker_processes."));
		(void) ConditionVariableTimedSleep(&shelf->adoption, left,
										   PG_WAIT_EXTENSION);
	}
	ConditionVariableCancelSleep();
}

/* The caller keeps the snapshot registered until this returns. */
static void
hold(uint64 id, SnapshotUse use, Oid relid, SnapshotData snapshot)
{
	LWLockAcquire(&shelf->lock, LW_EXCLUSIVE);
	if (find(id) == NULL)
		add(id, use, relid, snapshot);
	LWLockRelease(&shelf->lock);
	await_adoption(id);
}

void
held_snapshot_take(uint64 id, SnapshotUse use, Oid relid)
{
	Snapshot snapshot;

	PreventCommandDuringRecovery("a backup or export that holds a snapshot");
	snapshot = RegisterSnapshot(GetTransactionSnapshot());
	hold(id, use, relid, hiding_own_writes(snapshot));
	UnregisterSnapshot(snapshot);
}

static void
watch_for_writes(uint64 id, Oid relid)
{
	MemoryContext outer;
	OwnWrites *own;

	CommandCounterIncrement();
	outer = MemoryContextSwitchTo(TopTransactionContext);
	own = palloc(sizeof(OwnWrites));
	*own = (OwnWrites){id, relid, GetCurrentCommandId(false)};
	own_writes = lappend(own_writes, own);
	MemoryContextSwitchTo(outer);
}

bool
held_snapshot_take_with_own_writes(uint64 id, SnapshotUse use, Oid relid)
{
	Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
	TransactionId end = ReadNextTransactionId();
	bool fits = end - snapshot->xmax <= MAX_NEWER_TRANSACTIONS;

	if (fits)
	{
		hold(id, use, relid, showing_own_writes(snapshot, end));
		watch_for_writes(id, relid);
	}
	UnregisterSnapshot(snapshot);
	return fits;
}

void
held_snapshots_note_write(Oid relid)
{
	ListCell *cell;

	foreach(cell, own_writes)
	{
		OwnWrites *own = lfirst(cell);

		own->overtaken |= own->relid == relid;
	}
}

static const OwnWrites *
find_own_writes(uint64 id)
{
	ListCell *cell;

	foreach(cell, own_writes)
	{
		if (((const OwnWrites *) lfirst(cell))->id == id)
			return lfirst(cell);
	}
	return NULL;
}

bool
held_snapshot_is_overtaken(uint64 id)
{
	const OwnWrites *own = find_own_writes(id);

	return own != NULL && own->overtaken;
}

/* This works under the lock, so the last snapshot stored is the latest. */
void
held_snapshot_retake(uint64 id)
{
	LWLockAcquire(&shelf->lock, LW_EXCLUSIVE);
	store(require_adopted(id), hiding_own_writes(GetLatestSnapshot()));
	LWLockRelease(&shelf->lock);
}

/* Another process's xmin must cover the snapshot while this runs. */
static Snapshot
restore_and_protect(Held *held)
{
	Snapshot snapshot = RegisterSnapshot(RestoreSnapshot(held->serialized));

	LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
	if (!TransactionIdIsValid(MyProc->xmin) ||
		TransactionIdPrecedes(snapshot->xmin, MyProc->xmin))
		MyProc->xmin = TransactionXmin = snapshot->xmin;
	LWLockRelease(ProcArrayLock);
	return snapshot;
}

Snapshot
held_snapshot_open(uint64 id)
{
	const OwnWrites *own = find_own_writes(id);
	Snapshot snapshot;

	LWLockAcquire(&shelf->lock, LW_SHARED);
	snapshot = restore_and_protect(require_adopted(id));
	LWLockRelease(&shelf->lock);
	snapshot->curcid = own ? own->command : GetCurrentCommandId(false);
	return snapshot;
}

bool
held_snapshots_exist(void)
{
	pg_read_barrier();
	return shelf->count > 0;
}

List *
held_snapshots_of(Oid relid)
{
	List *holders = NIL;

	LWLockAcquire(&shelf->lock, LW_SHARED);
	foreach_held(held)
	{
		if (held->database == MyDatabaseId && held->relid == relid)
			holders = lappend(holders,
							  memcpy(palloc(sizeof(SnapshotHolder)),
									 &held->holder, sizeof(SnapshotHolder)));
	}
	LWLockRelease(&shelf->lock);
	return holders;
}

/* This runs before the launcher's transaction ends. */
static void
abandon_adopted(int code, Datum unused)
{
	LWLockAcquire(&shelf->lock, LW_EXCLUSIVE);
	shelf->launcher = NULL;
	foreach_held(held)
	{
		if (held->adopted)
			forget(held);
	}
	LWLockRelease(&shelf->lock);
}

/* The launcher is in no database, so VACUUM would otherwise pass it over. */
static void
become_protector(void)
{
	before_shmem_exit(abandon_adopted, 0);
	if (GetConfigOption("transaction_timeout", true, false) != NULL)
		background_set("transaction_timeout", "0");

	LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
	MyProc->statusFlags |= PROC_AFFECTS_ALL_HORIZONS;
	ProcGlobal->statusFlags[MyProc->pgxactoff] = MyProc->statusFlags;
	LWLockRelease(ProcArrayLock);
}

/* A snapshot that is new may be of a database that is newer than the list. */
static bool
is_abandoned(const Held *held, const List *databases)
{
	return held->adopted && (held->expires < monotonic_now() ||
							 !list_member_oid(databases, held->database));
}

bool
held_snapshots_protect(const List *databases)
{
	static Snapshot protection;
	Snapshot earlier = protection;
	Held *oldest = NULL;

	if (shelf->launcher != MyLatch)
		become_protector();

	LWLockAcquire(&shelf->lock, LW_EXCLUSIVE);
	shelf->launcher = MyLatch;
	foreach_held(held)
	{
		if (is_abandoned(held, databases))
			forget(held);
		else if (!oldest || TransactionIdPrecedes(held->xmin, oldest->xmin))
			oldest = held;
	}
	protection = oldest ? restore_and_protect(oldest) : NULL;
	foreach_held(held)
	{
		held->adopted = true;
	}
	LWLockRelease(&shelf->lock);
	ConditionVariableBroadcast(&shelf->adoption);

	InvalidateCatalogSnapshot();
	UnregisterSnapshot(earlier);
	return protection != NULL;
}

/* Nobody would release the snapshot after ROLLBACK PREPARED. */
static void
refuse_to_prepare(void)
{
	ListCell *cell;

	foreach(cell, pending_releases)
	{
		const PendingRelease *release = lfirst(cell);

		if (release->has_job || release->at_commit)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot PREPARE a transaction that has started or "
						   "cancelled a backup or export in the background"));
	}
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	ListCell *cell;

	if (event == XACT_EVENT_PRE_PREPARE)
		refuse_to_prepare();
	if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT &&
		event != XACT_EVENT_PREPARE)
		return;
	foreach(cell, pending_releases)
	{
		const PendingRelease *release = lfirst(cell);

		if (release->at_commit == (event != XACT_EVENT_ABORT))
			held_snapshot_release(release->id);
	}
	pending_releases = own_writes = NIL;
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
						SubTransactionId parent, void *unused)
{
	ListCell *cell;

	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;
	foreach(cell, pending_releases)
	{
		const PendingRelease *release = lfirst(cell);

		if (release->subtransaction < subtransaction)
			continue;
		if (!release->at_commit)
			held_snapshot_release(release->id);
		pending_releases = foreach_delete_current(pending_releases, cell);
	}
}

static void
initialize_shelf(void)
{
	shared_lock_initialize(&shelf->lock);
	ConditionVariableInit(&shelf->adoption);
}

void
held_snapshots_init(void)
{
	shared_request("dynamo held snapshots", sizeof(Shelf), &shelf,
				   initialize_shelf);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}
