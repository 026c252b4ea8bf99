/*
 * The worker that starts the workers of each database.
 *
 * It cannot see inside a database, so it sends an upkeep worker into each one
 * that it has not met, to update the extension there, and to find the work
 * that a restart or a template left.  On a standby it starts only at
 * promotion, which is thus like a restart.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/task/demand.h"
#include "core/task/held_snapshot.h"
#include "core/task/launcher.h"
#include "core/task/runner.h"
#include "core/util/background.h"
#include "core/util/monotonic.h"
#include "features/stream/slot.h"

#define SURVEY_MILLISECONDS 10000
#define RETRY_MILLISECONDS 100

/* A shortage that idle workers end by leaving is not worth a warning. */
#define SHORTAGE_MILLISECONDS 5000

PGDLLEXPORT void dynamo_launcher_main(Datum unused);

static List *databases_met;
static int64 shortage_began = NEVER;

void
launcher_register(void)
{
	BackgroundWorker worker = background_describe("dynamo launcher",
												  "dynamo_launcher_main", 0);

	RegisterBackgroundWorker(&worker);
}

/* The transaction stays open for as long as any snapshot is held. */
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

static void
meet(const List *databases)
{
	MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);
	bool forgotten = demand_take_overflow();
	List *met = NIL;
	const ListCell *cell;

	foreach(cell, databases)
	{
		Oid database = lfirst_oid(cell);

		if ((!forgotten && list_member_oid(databases_met, database)) ||
			demand_add(database, WORKER_UPKEEP))
			met = lappend_oid(met, database);
	}
	list_free(databases_met);
	databases_met = met;
	MemoryContextSwitchTo(outer);
}

/* Patroni makes slots that nobody asked for, and each would keep all WAL. */
static void
tend_idle_slots(const List *databases)
{
	static int64 not_before;
	const ListCell *cell;

	if (monotonic_now() < not_before)
		return;
	not_before = monotonic_now() + SURVEY_MILLISECONDS;
	foreach(cell, databases)
	{
		if (slot_is_idle(lfirst_oid(cell)))
			(void) demand_add(lfirst_oid(cell), WORKER_STREAM);
	}
}

static void
note_shortage(bool shortage)
{
	int64 now = monotonic_now();
	static bool reported;

	demand_set_starved(shortage);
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

static bool
start_worker(const Demand *demand)
{
	BackgroundWorker worker = runner_describe(demand->database, demand->kind);

	/* The postmaster then wakes us when the process ends. */
	worker.bgw_notify_pid = MyProcPid;
	if (!RegisterDynamicBackgroundWorker(&worker, NULL))
		return false;
	demand_note_start(demand);
	return true;
}

/* Starts the worker that is most overdue.  Returns how long to sleep. */
static long
launch(void)
{
	List *demands = demand_unserved();
	List *databases = open_databases();
	const Demand *first = demands != NIL ? linitial(demands) : NULL;
	int64 now = monotonic_now();
	bool due = first != NULL && first->due <= now;
	bool started;

	meet(databases);
	tend_idle_slots(databases);
	if (due && !list_member_oid(databases, first->database))
	{
		demand_cancel(first->database);
		return 0;
	}

	started = due && start_worker(first);
	note_shortage(due && !started);
	if (due)
		return started ? 0 : RETRY_MILLISECONDS;
	return first ? Min(first->due - now, SURVEY_MILLISECONDS) :
				   SURVEY_MILLISECONDS;
}

void
dynamo_launcher_main(Datum unused)
{
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo launcher",
												 ALLOCSET_DEFAULT_SIZES);

	background_start();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	demand_serve();
	for (;;)
	{
		MemoryContextSwitchTo(memory);
		background_wait(launch());
		MemoryContextReset(memory);
	}
}
