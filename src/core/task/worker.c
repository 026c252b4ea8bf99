/*
 * A process of the pool that runs background tasks.
 *
 * A worker serves one database.  Once its tasks are idle it is spare, and
 * takes any other assignment that the launcher offers.  It leaves when it has
 * been idle for a while, when DROP DATABASE or the like is waiting, and sooner
 * when processes are short.  The launcher then brings its assignment back.
 */
#include "postgres.h"

#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/lock.h"
#include "utils/memutils.h"

#include "core/task/crash.h"
#include "core/task/eviction.h"
#include "core/task/reserve.h"
#include "core/task/round.h"
#include "core/task/session.h"
#include "core/task/shortage.h"
#include "core/task/worker.h"
#include "core/util/background.h"
#include "core/util/exception.h"
#include "core/util/format.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"

#define IDLE_MILLISECONDS 5000
#define SPARE_MILLISECONDS 1000
#define POLL_MILLISECONDS 250
#define ERRORS_RETRY_MILLISECONDS 2000

/* A worker keeps its process this long while others are waiting for one. */
#define SHARE_MILLISECONDS 2000

/*
 * These bound how long others must have waited before a task that keeps its
 * worker gives way.  The first lets workers that are cheaper to restart go
 * first.
 */
#define MIN_RESTART_COST 500
#define MAX_RESTART_COST 5000

typedef struct Assignment
{
	int number;
	List *runners;
	TaskRunner *update; /* only upkeep has it */
	bool keeps_worker;
	int64 errors_due; /* when to read those of earlier workers */
	int64 started;
	int64 last_woken;
} Assignment;

PGDLLEXPORT void dynamo_worker_main(Datum database);
PGDLLEXPORT void dynamo_reserved_worker_main(Datum unused);

BackgroundWorker
worker_describe(const Wakeup *wakeup)
{
	BackgroundWorker worker =
		background_describe("dynamo worker", "dynamo_worker_main",
							ObjectIdGetDatum(wakeup->database));

	worker.bgw_restart_time = BGW_NEVER_RESTART;
	memcpy(worker.bgw_extra, &wakeup->assignment, sizeof(int));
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

/* The launcher starts a worker again after it has failed. */
static NORETURN void
fail(const ErrorData *error)
{
	error_log(error);
	proc_exit(1);
}

static void
look_for_extension(void *installed)
{
	*(bool *) installed = extension_is_installed();
}

static bool
has_extension(void)
{
	bool installed = false;
	const ErrorData *error = session_run(look_for_extension, &installed);

	if (error != NULL)
		fail(error);
	return installed;
}

static void
examine_format(void *outdated)
{
	*(bool *) outdated = format_is_outdated();
	if (!*(bool *) outdated)
		format_require();
}

/*
 * Upkeep comes once after each start, and acts for all the workers: it reports
 * a newer format, and it updates an older one and then calls the others back.
 */
static bool
format_is_refused(const Assignment *assignment, bool *outdated)
{
	bool is_upkeep = assignment->number == ASSIGNMENT_UPKEEP;
	ErrorData *error;

	*outdated = false;
	if (format_is_accepted())
		return false;
	error = session_run(examine_format, outdated);
	if (error == NULL)
		return *outdated && !is_upkeep;
	if (!error_is_exception(error, EXC_UNAVAILABLE))
		fail(error);
	if (is_upkeep)
		error_log(error);
	return true;
}

static Assignment
begin_assignment(int number)
{
	Assignment assignment = {number, .started = monotonic_now(),
							 .last_woken = monotonic_now()};
	ResumePoint resume = schedule_take_resume_point();
	int first = resume.task != NULL ? task_number(resume.task) : 0;

	if (assignment_is_helper(number))
		assignment.errors_due = NEVER;
	background_set("application_name", assignment_name(number));
	for (int i = 0; i < task_count(); i++)
	{
		const Task *task = task_numbered((first + i) % task_count());

		if (!assignment_includes(number, task))
			continue;
		assignment.runners = lappend(assignment.runners, runner_new(task));
		assignment.keeps_worker |= task->worker == TASK_KEEPS_WORKER;
		if (task == resume.task)
			runner_resume_at(llast(assignment.runners), resume.key_hash);
		if (task == &update_task)
			assignment.update = llast(assignment.runners);
	}
	return assignment;
}

/* Gives a turn to each task that is due, and returns when the next one is. */
static int64
run_due_tasks(const List *runners)
{
	const ListCell *cell;
	int64 next = NEVER;

	crash_set_busy(true);
	foreach(cell, runners)
	{
		if (runner_due(lfirst(cell)) <= monotonic_now())
			runner_advance(lfirst(cell));
	}
	crash_set_busy(false);

	/* This comes afterwards, since one task may have woken another. */
	foreach(cell, runners)
		next = Min(next, runner_due(lfirst(cell)));
	return next;
}

/* No other task can run until the database has been updated. */
static int64
run_update(const Assignment *assignment)
{
	int64 next;

	/* The format can also go back later, when a dump is restored. */
	if (runner_due(assignment->update) == NEVER)
		task_wake(&update_task);
	next = run_due_tasks(list_make1(assignment->update));
	return next == NEVER ? 0 : next;
}

static int64
run_tasks(Assignment *assignment)
{
	int64 next;

	if (assignment->errors_due <= monotonic_now())
		assignment->errors_due = runners_load_errors(assignment->runners) ?
									 NEVER :
									 monotonic_now() +
										 ERRORS_RETRY_MILLISECONDS;
	if (schedule_has_wakeups())
		assignment->last_woken = monotonic_now();
	next = run_due_tasks(assignment->runners);
	return Min(next, assignment->errors_due);
}

static bool
is_idle_for(const Assignment *assignment, int64 next, int milliseconds)
{
	int64 now = monotonic_now();

	return now - assignment->last_woken > milliseconds &&
		   next - now > IDLE_MILLISECONDS;
}

/* A new worker starts from the top, so leaving could starve the last work. */
static bool
is_in_first_round(const Assignment *assignment)
{
	const ListCell *cell;

	foreach(cell, assignment->runners)
	{
		if (runner_is_in_first_round(lfirst(cell)))
			return true;
	}
	return false;
}

/* Call it for a task that keeps its worker, which is the only task there. */
static bool
is_worth_restarting(const Assignment *assignment, int64 others_waited)
{
	int64 cost = runner_restart_cost(linitial(assignment->runners));

	return cost != NEVER &&
		   others_waited >= Min(Max(cost, MIN_RESTART_COST), MAX_RESTART_COST);
}

static bool
should_leave(const Assignment *assignment, int64 next)
{
	int64 now = monotonic_now();
	int64 wanted_since = shortage_process_wanted_since();
	bool is_short = wanted_since != NEVER;
	bool has_had_share = now - assignment->started > SHARE_MILLISECONDS;

	if (assignment_is_helper(assignment->number))
		return is_short || now - assignment->last_woken > IDLE_MILLISECONDS;
	if (is_in_first_round(assignment))
		return false;
	if (assignment->keeps_worker && next != NEVER)
		return is_short && (next > now || has_had_share) &&
			   is_worth_restarting(assignment, now - wanted_since);
	if (is_short)
		return next > now + POLL_MILLISECONDS || has_had_share;
	return is_idle_for(assignment, next, IDLE_MILLISECONDS);
}

/* Returns the assignment that the launcher offered meanwhile, if any. */
static int
wait_for_work(const Assignment *assignment, int64 next)
{
	bool is_spare = !assignment->keeps_worker &&
					is_idle_for(assignment, next, SPARE_MILLISECONDS);
	int64 left;

	if (is_spare)
		(void) schedule_set_spare(true);
	left = monotonic_until(next);
	background_wait(Min(left, POLL_MILLISECONDS));
	return is_spare ? schedule_set_spare(false) : NO_ASSIGNMENT;
}

/* Returns the next assignment, or NO_ASSIGNMENT if the process is to end. */
static int
serve(Assignment *assignment, bool is_installed)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo worker",
												 ALLOCSET_DEFAULT_SIZES);
	int offer = NO_ASSIGNMENT;
	ListCell *cell;

	/* A worker that attaches after task_stop_worker() must not start work. */
	if (database_is_wanted())
	{
		schedule_come_back_at(monotonic_now());
		return NO_ASSIGNMENT;
	}
	MemoryContextSwitchTo(memory);
	while (offer == NO_ASSIGNMENT)
	{
		bool outdated;
		int64 next;

		if (format_is_refused(assignment, &outdated))
		{
			schedule_come_back_at(NEVER);
			schedule_drop_wakeups();
			return NO_ASSIGNMENT;
		}
		next = outdated ? run_update(assignment) : run_tasks(assignment);
		MemoryContextReset(memory);
		(void) pgstat_report_stat(false);

		schedule_come_back_at(next);
		if (database_is_wanted() || (!is_installed && next == NEVER))
			return NO_ASSIGNMENT;
		if (should_leave(assignment, next))
		{
			if (assignment->keeps_worker && next != NEVER)
				schedule_note_displacement();
			break;
		}
		offer = wait_for_work(assignment, next);
		MemoryContextSwitchTo(memory);
	}
	foreach(cell, assignment->runners)
		runner_wind_down(lfirst(cell));
	return offer;
}

static NORETURN void
work_in(Oid database, int number)
{
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo assignment",
												 ALLOCSET_DEFAULT_SIZES);

	if (!schedule_attach(database, number))
		schedule_exit();
	background_set("application_name", assignment_name(number));
	session_connect(NULL, database);
	session_always_lock_extension();
	session_keep_roles_apart(runner_move_to_new_process);

	/* A writer who overrides this default must not be left waiting. */
	background_set("default_transaction_read_only", "off");

	do
	{
		Assignment assignment;

		MemoryContextReset(memory);
		MemoryContextSwitchTo(memory);
		assignment = begin_assignment(number);
		number = serve(&assignment, has_extension());
		MemoryContextSwitchTo(TopMemoryContext);
		if (number != NO_ASSIGNMENT)
			schedule_detach();
	} while (number != NO_ASSIGNMENT && schedule_attach(MyDatabaseId, number));
	schedule_exit();
}

void
dynamo_worker_main(Datum database)
{
	int number;

	memcpy(&number, MyBgworkerEntry->bgw_extra, sizeof(int));
	background_start();
	work_in(DatumGetObjectId(database), number);
}

void
dynamo_reserved_worker_main(Datum unused)
{
	Wakeup offer;

	background_start();
	offer = reserve_await_offer();
	work_in(offer.database, offer.assignment);
}
