/*
 * Which databases need which background workers, and when.
 *
 * A wake-up sets a flag that the worker clears before it looks for work.  If
 * the worker exits instead, the flag makes it due at once, so none is lost.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "storage/latch.h"

#include "core/task/demand.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/shared.h"
#include "core/util/utility.h"

#define SLOT_COUNT 1024

/* The pause before a worker that died is started again. */
#define RESTART_MILLISECONDS 1000

typedef struct Slot
{
	Demand demand;	   /* free if it has no database */
	Latch *worker;	   /* NULL unless one is running */
	bool held;		   /* no demand makes it due sooner */
	Oid evictable_for; /* a table; meaningless without a worker */
	pg_atomic_uint32 woken;
} Slot;

typedef struct Board
{
	LWLock lock;
	Latch *launcher;
	bool overflow;
	bool starved;
	Slot slots[SLOT_COUNT];
} Board;

static Board *board;

static Slot *last_found[WORKER_KIND_COUNT];
static bool wanted_at_commit[WORKER_KIND_COUNT];

/* In a worker. */
static Slot *my_slot;
static int64 my_start;
static int64 my_return;

static Slot *
find_slot(Oid database, WorkerKind kind)
{
	Slot *slot = last_found[kind];

	if (slot && slot->demand.database == database && slot->demand.kind == kind)
		return slot;
	for (slot = board->slots; slot < board->slots + SLOT_COUNT; slot++)
	{
		if (slot->demand.database == database &&
			(database == InvalidOid || slot->demand.kind == kind))
			return last_found[kind] = slot;
	}
	return NULL;
}

static void
wake_launcher(void)
{
	if (board->launcher != NULL)
		SetLatch(board->launcher);
}

static bool
wake_if_running(Slot *slot)
{
	if (slot == NULL || slot->worker == NULL)
		return false;
	if (pg_atomic_exchange_u32(&slot->woken, true) == false)
		SetLatch(slot->worker);
	return true;
}

bool
demand_add(Oid database, WorkerKind kind)
{
	int64 now = monotonic_now();
	Slot *slot;

	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	slot = find_slot(database, kind);
	if (slot == NULL && (slot = find_slot(InvalidOid, kind)) != NULL)
	{
		slot->demand = (Demand){database, kind, NEVER};
		slot->held = false;
	}

	if (slot == NULL)
		board->overflow |= board->launcher != MyLatch;
	else if (!wake_if_running(slot) && !slot->held && slot->demand.due > now)
	{
		slot->demand.due = now;
		wake_launcher();
	}
	LWLockRelease(&board->lock);
	return slot != NULL;
}

void
demand_worker(WorkerKind kind)
{
	bool running;

	LWLockAcquire(&board->lock, LW_SHARED);
	running = wake_if_running(find_slot(MyDatabaseId, kind));
	LWLockRelease(&board->lock);
	if (!running)
		(void) demand_add(MyDatabaseId, kind);
}

void
demand_worker_at_commit(WorkerKind kind)
{
	wanted_at_commit[kind] = true;
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT &&
		event != XACT_EVENT_PREPARE)
		return;
	for (WorkerKind kind = 0; kind < WORKER_KIND_COUNT; kind++)
	{
		if (wanted_at_commit[kind] && event == XACT_EVENT_COMMIT)
			demand_worker(kind);
		wanted_at_commit[kind] = false;
	}
}

/* Whatever the prepared transaction wanted, upkeep finds it. */
static void
around_utility(const Utility *utility)
{
	if (utility_commits_prepared(utility) && extension_is_installed())
		demand_worker_at_commit(WORKER_UPKEEP);
	utility_run(utility);
}

static void
detach(int code, Datum unused)
{
	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	my_slot->worker = NULL;
	if (code != 0)
	{
		my_slot->demand.due = monotonic_now() + RESTART_MILLISECONDS;

		/* Or a lasting error would cost a new process for each commit. */
		my_slot->held = monotonic_now() - my_start < RESTART_MILLISECONDS;
	}
	else if (pg_atomic_read_u32(&my_slot->woken))
		my_slot->demand.due = monotonic_now();
	else if (my_return != NEVER) /* but after those already waiting */
		my_slot->demand.due = Max(my_return, monotonic_now());
	else
		my_slot->demand.database = InvalidOid;
	wake_launcher();
	LWLockRelease(&board->lock);
}

bool
demand_attach(Oid database, WorkerKind kind)
{
	Slot *slot;

	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	slot = find_slot(database, kind);
	if (slot != NULL && slot->worker == NULL)
	{
		slot->worker = MyLatch;
		slot->evictable_for = InvalidOid;
		slot->held = false;
		my_slot = slot;
		my_start = monotonic_now();
		my_return = NEVER;
		before_shmem_exit(detach, (Datum) 0);
	}
	LWLockRelease(&board->lock);
	return my_slot != NULL;
}

bool
demand_take_wakeup(void)
{
	return pg_atomic_exchange_u32(&my_slot->woken, false);
}

void
demand_come_back_at(int64 due)
{
	my_return = due;
}

bool
demand_is_starved(void)
{
	return board->starved;
}

void
demand_allow_eviction(Oid relid)
{
	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	my_slot->evictable_for = relid;
	LWLockRelease(&board->lock);
}

/* A worker cannot exit while we hold the lock, so the pid is still its own. */
void
demand_evict(Oid database, Oid relid)
{
	LWLockAcquire(&board->lock, LW_SHARED);
	for (WorkerKind kind = 0; kind < WORKER_KIND_COUNT; kind++)
	{
		const Slot *slot = find_slot(database, kind);

		if (slot != NULL && slot->worker != NULL &&
			OidIsValid(slot->evictable_for) &&
			(!OidIsValid(relid) || relid == slot->evictable_for))
			(void) kill(slot->worker->owner_pid, SIGTERM);
	}
	LWLockRelease(&board->lock);
}

void
demand_set_starved(bool starved)
{
	board->starved = starved;
}

void
demand_serve(void)
{
	board->launcher = MyLatch;
}

/* If the process never attaches, another is started. */
void
demand_note_start(const Demand *demand)
{
	Slot *slot;

	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	slot = find_slot(demand->database, demand->kind);
	if (slot != NULL && slot->worker == NULL &&
		slot->demand.due == demand->due)
	{
		slot->held = true;
		slot->demand.due = monotonic_now() + RESTART_MILLISECONDS;
	}
	LWLockRelease(&board->lock);
}

void
demand_cancel(Oid database)
{
	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	for (WorkerKind kind = 0; kind < WORKER_KIND_COUNT; kind++)
	{
		Slot *slot = find_slot(database, kind);

		if (slot != NULL && slot->worker == NULL)
			slot->demand.database = InvalidOid;
	}
	LWLockRelease(&board->lock);
}

static int
compare_due(const ListCell *left, const ListCell *right)
{
	const Demand *a = lfirst(left);
	const Demand *b = lfirst(right);

	return (a->due > b->due) - (a->due < b->due);
}

List *
demand_unserved(void)
{
	List *demands = NIL;

	LWLockAcquire(&board->lock, LW_SHARED);
	for (Slot *slot = board->slots; slot < board->slots + SLOT_COUNT; slot++)
	{
		if (OidIsValid(slot->demand.database) && slot->worker == NULL)
			demands = lappend(demands, memcpy(palloc(sizeof(Demand)),
											  &slot->demand, sizeof(Demand)));
	}
	LWLockRelease(&board->lock);
	list_sort(demands, compare_due);
	return demands;
}

bool
demand_take_overflow(void)
{
	bool overflow;

	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	overflow = board->overflow;
	board->overflow = false;
	LWLockRelease(&board->lock);
	return overflow;
}

static void
initialize_board(void)
{
	shared_lock_initialize(&board->lock);
	for (int i = 0; i < SLOT_COUNT; i++)
		pg_atomic_init_u32(&board->slots[i].woken, false);
}

void
demand_init(void)
{
	shared_request("dynamo workers", sizeof(Board), &board, initialize_board);
	utility_wrap(around_utility);
	RegisterXactCallback(on_transaction_event, NULL);
}
