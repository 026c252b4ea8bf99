/*
 * The loop of a worker that serves one database.
 *
 * A worker takes turns among its duties.  It leaves when it has been idle for
 * a while, when DROP DATABASE or the like is waiting, and sooner when other
 * databases are short of processes.  The launcher brings it back.
 */
#include "postgres.h"

#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/lock.h"
#include "utils/memutils.h"

#include "core/task/hold_task.h"
#include "core/task/runner.h"
#include "core/task/session.h"
#include "core/task/update.h"
#include "core/util/background.h"
#include "core/util/exception.h"
#include "core/util/format.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/citus/task.h"
#include "features/index/task.h"
#include "features/partition/task.h"
#include "features/region/task.h"
#include "features/stream/capture.h"
#include "features/stream/upkeep.h"
#include "features/subscription/task.h"
#include "features/transfer/job/task.h"
#include "features/ttl/tasks.h"

#define IDLE_MILLISECONDS 5000
#define TURN_MILLISECONDS 2000 /* while others wait for a process */
#define LOOK_AROUND_MILLISECONDS 250

#define MAX_DUTIES 8

/*
 * A duty does a short spell of work, in transactions of its own: see
 * core/task/session.h.  It returns the monotonic_now() time at which it wants
 * to run again, or NEVER; a wake-up runs it earlier.  The memory context is
 * reset afterwards.
 */
typedef int64 (*Duty)(void);

typedef struct Job
{
	const char *name;
	Duty duties[MAX_DUTIES];
	bool stays; /* is too dear to restart between its duties' turns */
	void (*wind_down)(void); /* before leaving, unless that is urgent */
} Job;

static const Job jobs[WORKER_KIND_COUNT] = {
	[WORKER_UPKEEP] = {"dynamo upkeep",
					   {journals_duty, indexes_duty, jobs_recall_duty,
						stream_upkeep_duty, ttl_sweep_duty, splits_recall_duty,
						regions_recall_duty, hold_duty}},
	[WORKER_TTL_INDEXES] = {"dynamo ttl indexes", {ttl_indexes_duty}},
	[WORKER_JOBS] = {"dynamo jobs", {jobs_duty}, .stays = true},
	[WORKER_REGIONS] = {"dynamo regions", {regions_duty}, .stays = true},
	[WORKER_SPLIT] = {"dynamo split", {splits_survey_duty, splits_duty}},
	[WORKER_STREAM] = {"dynamo stream", {capture_duty}, .stays = true},
	[WORKER_SUBSCRIPTIONS] = {"dynamo subscriptions",
							  {subscriptions_duty, subscriptions_replies_duty},
							  .wind_down = subscriptions_await_replies},
	[WORKER_SLOW_SUBSCRIPTIONS] = {"dynamo slow subscriptions",
								   {subscriptions_slow_duty}},
};

PGDLLEXPORT void dynamo_runner_main(Datum database);

BackgroundWorker
runner_describe(Oid database, WorkerKind kind)
{
	BackgroundWorker worker = background_describe(jobs[kind].name,
												  "dynamo_runner_main",
												  ObjectIdGetDatum(database));

	worker.bgw_restart_time = BGW_NEVER_RESTART;
	worker.bgw_extra[0] = (char) kind;
	return worker;
}

/* Whoever needs the database to itself locks it, and then waits for us. */
static bool
database_is_wanted(void)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
	if (LockAcquire(&tag, RowExclusiveLock, true, true) ==
		LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, RowExclusiveLock, true);
	return false;
}

static void
look_for_extension(void *installed)
{
	*(bool *) installed = extension_is_installed();
}

static void
examine_format(void *outdated)
{
	*(bool *) outdated = format_is_outdated();
	if (!*(bool *) outdated)
		format_require();
}

/* The launcher starts a worker again after a failure. */
static NORETURN void
fail(const ErrorData *error)
{
	error_log(error);
	proc_exit(1);
}

/*
 * Upkeep comes once after each start, and acts for all the workers: it reports
 * a newer format, and it updates an older one and then calls the others back.
 */
static bool
format_is_refused(const Job *job, bool *must_update)
{
	bool is_upkeep = job == &jobs[WORKER_UPKEEP];
	bool outdated = false;
	ErrorData *error = format_is_accepted() ?
						   NULL :
						   session_run(examine_format, &outdated);

	*must_update = outdated && is_upkeep;
	if (error == NULL && (!outdated || is_upkeep))
		return false;
	if (error &&
		error->sqlerrcode != exception_form(EXC_UNAVAILABLE)->sqlstate)
		fail(error);
	if (error && is_upkeep)
		error_log(error);
	demand_come_back_at(NEVER);
	return true;
}

/* Runs the duties that are due, and returns when the next one is. */
static int64
run_duties(const Job *job, int64 *due, bool woken)
{
	int64 next = NEVER;

	for (int i = 0; i < MAX_DUTIES && job->duties[i] != NULL; i++)
	{
		if (woken || due[i] <= monotonic_now())
			due[i] = job->duties[i]();
		next = Min(next, due[i]);
	}
	return next;
}

static bool
should_leave(const Job *job, int64 started, int64 last_woken, int64 next)
{
	int64 now = monotonic_now();

	if (database_is_wanted())
		return true;
	if (job->stays && next != NEVER)
		return false;
	if (demand_is_starved())
		return next > now + LOOK_AROUND_MILLISECONDS ||
			   now - started > TURN_MILLISECONDS;
	return now - last_woken > IDLE_MILLISECONDS &&
		   next - now > IDLE_MILLISECONDS;
}

static void
serve(const Job *job)
{
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo duty",
												 ALLOCSET_DEFAULT_SIZES);
	int64 started = monotonic_now();
	int64 last_woken = started;
	int64 due[MAX_DUTIES] = {0};
	bool woken = false;

	(void) demand_take_wakeup();
	for (;;)
	{
		bool must_update;
		int64 next;

		MemoryContextSwitchTo(memory);
		if (format_is_refused(job, &must_update))
			return;
		next = must_update ? update_attempt() : run_duties(job, due, woken);
		MemoryContextReset(memory);
		(void) pgstat_report_stat(false);

		demand_come_back_at(next);
		if (should_leave(job, started, last_woken, next))
			break;

		/* A duty that waited for a lock may have reset the latch. */
		woken = demand_take_wakeup();
		background_wait(woken ? 0 :
								Max(0, Min(next - monotonic_now(),
										   LOOK_AROUND_MILLISECONDS)));
		woken |= demand_take_wakeup();
		if (woken)
			last_woken = monotonic_now();
	}
	if (job->wind_down != NULL && !database_is_wanted())
		job->wind_down();
}

void
dynamo_runner_main(Datum database)
{
	WorkerKind kind = (unsigned char) MyBgworkerEntry->bgw_extra[0];
	bool installed = false;
	const ErrorData *error;

	background_start();
	if (!demand_attach(DatumGetObjectId(database), kind))
		proc_exit(0);
	(void) demand_take_wakeup();
	session_connect(NULL, DatumGetObjectId(database));
	session_always_lock_extension();

	/* A writer who overrides this default must not be left waiting. */
	background_set("default_transaction_read_only", "off");

	error = session_run(look_for_extension, &installed);
	if (error != NULL)
		fail(error);
	if (installed)
		serve(&jobs[kind]);
	else
		stream_clean_up();
	proc_exit(0);
}
