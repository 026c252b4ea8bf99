/*
 * The process that finds a worker for each assignment that is due.
 *
 * It cannot see inside a database, so it sends an upkeep worker into each one
 * that it has not visited, to update the extension there, and to find the work
 * that a restart or a template left.  On a standby it starts only at
 * promotion, which is thus like a restart.
 *
 * It also makes spare WAL segments, when it has no worker to start.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/durability/spare_wal.h"
#include "core/task/eviction.h"
#include "core/task/held_snapshot.h"
#include "core/task/launcher.h"
#include "core/task/reserve.h"
#include "core/task/schedule.h"
#include "core/task/shortage.h"
#include "core/task/worker.h"
#include "core/util/background.h"
#include "core/util/monotonic.h"

#define POLL_MILLISECONDS 10000
#define RETRY_MILLISECONDS 100

/* Urgent work counts as having waited this much longer than it has. */
#define HEAD_START_MILLISECONDS 1000

/*
 * An urgent task's first turn gets more, since a caller may be waiting for it.
 */
#define FIRST_HEAD_START_MILLISECONDS 60000

/*
 * A wait this long means that no process but the reserved one is coming free.
 */
#define STALL_MILLISECONDS 3000

/* A shortage that idle workers end by leaving is not worth a warning. */
#define SHORTAGE_MILLISECONDS 5000

PGDLLEXPORT void dynamo_launcher_main(Datum unused);

static List *databases_visited;
static int64 shortage_began = NEVER;

void
launcher_register(void)
{
	BackgroundWorker worker = background_describe("dynamo launcher",
												  "dynamo_launcher_main", 0);

	RegisterBackgroundWorker(&worker);
}

/*
 * Returns the OIDs of the databases that allow connections.  The transaction
 * stays open for as long as any snapshot is held.
 */
static List *
open_databases(void)
{
	MemoryContext memory = CurrentMemoryContext;
	List *databases = NIL;
	Relation catalog;
	TableScanDesc scan;
	HeapTuple tuple;

	if (!IsTransactionState())
		StartTransactionCommand();
	MemoryContextSwitchTo(memory);
	catalog = table_open(DatabaseRelationId, AccessShareLock);
	scan = table_beginscan_catalog(catalog, 0, NULL);
	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		if (database->datallowconn && !database_is_invalid_form(database))
			databases = lappend_oid(databases, database->oid);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	if (!held_snapshots_protect(databases))
		CommitTransactionCommand();
	MemoryContextSwitchTo(memory);
	return databases;
}

/* Sends upkeep into new databases, or into all if wake-ups were dropped. */
static void
visit_new_databases(const List *databases)
{
	MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);
	bool forgotten = schedule_take_overflow();
	List *visited = NIL;
	const ListCell *cell;

	foreach(cell, databases)
	{
		Oid database = lfirst_oid(cell);

		if ((!forgotten && list_member_oid(databases_visited, database)) ||
			schedule_add(database, ASSIGNMENT_UPKEEP))
			visited = lappend_oid(visited, database);
	}
	list_free(databases_visited);
	databases_visited = visited;
	MemoryContextSwitchTo(outer);
}

static void
wake_where_needed(const Task *task, const List *databases)
{
	const ListCell *cell;

	foreach(cell, databases)
	{
		if (task->is_needed_in(lfirst_oid(cell)))
			(void) schedule_add(lfirst_oid(cell), assignment_of(task));
	}
}

static void
poll_tasks(const List *databases)
{
	static int64 not_before;

	if (monotonic_now() < not_before)
		return;
	not_before = monotonic_now() + POLL_MILLISECONDS;
	for (int i = 0; i < task_count(); i++)
	{
		if (task_numbered(i)->is_needed_in != NULL)
			wake_where_needed(task_numbered(i), databases);
	}
}

/* Takes the first assignment in line, which has found no process, or NULL. */
static void
note_shortage(const Wakeup *waiting)
{
	int64 now = monotonic_now();
	bool shortage = waiting != NULL;
	static bool reported;

	shortage_set_waiting_since(shortage ? waiting->due : NEVER);
	shortage_began = shortage ? Min(shortage_began, now) : NEVER;
	reported &= shortage;
	if (reported || now - shortage_began < SHORTAGE_MILLISECONDS)
		return;
	ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("dynamo is out of background worker slots"),
			errdetail("Global indexes and other background work are delayed."),
			errhint("Increase max_worker_processes."));
	reported = true;
}

/*
 * The next free place is left to an endpoint that has no executor.  We hear of
 * it first, and so would always take it.
 */
static bool
start_process(const Wakeup *wakeup)
{
	BackgroundWorker worker = worker_describe(wakeup);

	/* The postmaster then wakes us when the process ends. */
	worker.bgw_notify_pid = MyProcPid;
	return !shortage_process_is_asked_for() &&
		   RegisterDynamicBackgroundWorker(&worker, NULL);
}

/*
 * Returns false if the assignment must wait.  No worker need give way for a
 * helper, which just tries again later.
 */
static bool
find_worker(const Wakeup *wakeup)
{
	if (!schedule_offer_to_spare(wakeup) && !start_process(wakeup) &&
		!assignment_is_helper(wakeup->assignment) && !reserve_offer(wakeup))
		return false;
	schedule_note_start(wakeup);
	return true;
}

static int
head_start(const Wakeup *wakeup)
{
	if (wakeup->assignment == ASSIGNMENT_UPKEEP)
		return HEAD_START_MILLISECONDS;
	if (!task_numbered(wakeup->assignment)->is_urgent)
		return 0;
	return wakeup->is_displaced ? HEAD_START_MILLISECONDS :
								  FIRST_HEAD_START_MILLISECONDS;
}

/*
 * The head start is bounded, so work that is not urgent cannot starve.  A
 * helper comes after all else that is due.
 */
static int64
place_in_line(const Wakeup *wakeup, int64 now)
{
	if (assignment_is_helper(wakeup->assignment))
		return Max(wakeup->due, now);
	return wakeup->due <= now ? wakeup->due - head_start(wakeup) : wakeup->due;
}

static const Wakeup *
first_in_line(int64 now)
{
	const Wakeup *first = NULL;
	ListCell *cell;

	foreach(cell, schedule_wakeups())
	{
		if (first == NULL ||
			place_in_line(lfirst(cell), now) < place_in_line(first, now))
			first = lfirst(cell);
	}
	return first;
}

/* Serves the first assignment in line.  Returns how long to sleep. */
static long
launch(void)
{
	int64 now = monotonic_now();
	const Wakeup *first = first_in_line(now);
	List *databases = open_databases();
	bool due = first != NULL && first->due <= now;

	reserve_claim_place();
	visit_new_databases(databases);
	poll_tasks(databases);
	if (due && !list_member_oid(databases, first->database))
	{
		schedule_cancel(first->database);
		return 0;
	}

	if (due && find_worker(first))
		return 0;
	note_shortage(due ? first : NULL);
	if (due && now - first->due > STALL_MILLISECONDS)
		task_evict_if_blocked(reserve_pid());
	if (due)
		return RETRY_MILLISECONDS;
	return first ? Min(first->due - now, POLL_MILLISECONDS) :
				   POLL_MILLISECONDS;
}

void
dynamo_launcher_main(Datum unused)
{
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo launcher",
												 ALLOCSET_DEFAULT_SIZES);

	background_start();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	schedule_begin_launching();
	for (;;)
	{
		long until_launch;
		int64 until_segment;

		MemoryContextSwitchTo(memory);
		until_launch = launch();
		until_segment = until_launch > 0 ? spare_wal_replenish() : NEVER;
		background_wait(Min(until_launch, until_segment));
		MemoryContextReset(memory);
	}
}
