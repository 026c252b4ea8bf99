/*
 * The duties that run jobs in the background.
 *
 * Each job gets one step in turn.  The step reads the job's row afresh, so all
 * that this process holds between steps may be thrown away.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/syscache.h"

#include "core/task/demand.h"
#include "core/task/kept_settings.h"
#include "core/task/session.h"
#include "core/util/config.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/transfer/job/rows.h"
#include "features/transfer/job/task.h"

/* Other jobs are waiting.  This is long enough to interrupt autovacuum. */
#define LOCK_TIMEOUT_SETTING "2s"

#define FIRST_RETRY_MILLISECONDS 100
#define LAST_RETRY_MILLISECONDS 30000
#define RECALL_MILLISECONDS 1000

/* A job that holds a snapshot holds back vacuum, so it gives up in the end. */
#define OUTAGE_MILLISECONDS (60 * 60 * 1000)

/* A job that brings the server down must not do so for ever. */
#define MAX_ATTEMPTS 10

/* It lives in its own memory, of which the job's is a child. */
typedef struct JobState
{
	int64 id;
	MemoryContext own_memory;
	MemoryContext job_memory;
	void *cache;
	int64 attempts; /* 0 until this process has taken the job up */
	int64 due;
	int64 retry_pause; /* 0 unless the last step failed */
	int64 failing_since;
	bool holds_snapshot;
	bool listed;
} JobState;

typedef struct Turn
{
	JobState *state;
	long pause;
	const ErrorData *error;
} Turn;

static List *states;

static void
limit_waiting(void)
{
	config_set_nested("lock_timeout", LOCK_TIMEOUT_SETTING);
}

static void
count_attempt(void *context)
{
	JobState *state = context;

	limit_waiting();
	state->attempts = job_row_count_attempt(state->id);
}

static void
run_step(void *context)
{
	Turn *turn = context;
	JobState *state = turn->state;
	Job *job;

	limit_waiting();
	job = job_row_find(state->id);
	if (job == NULL || job->finished_at != 0)
		return;
	state->holds_snapshot = job->kind->release != NULL;
	if (state->attempts > MAX_ATTEMPTS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the job was interrupted %d times without progress",
					   MAX_ATTEMPTS));
	if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(job->role)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the role that started the job has been dropped"));

	session_become_requester(job->role);
	kept_settings_apply(job->settings);
	job->memory = state->job_memory;
	job->cache = state->cache;
	turn->pause = job_step(job);
	state->cache = job->cache;
}

/* A cancel that commits also ends the job; one that is undone should not. */
static bool
may_pass(const ErrorData *error)
{
	return error_is_contention(error) ||
		   error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
		   error->sqlerrcode == exception_form(EXC_THROTTLING)->sqlstate ||
		   ERRCODE_TO_CATEGORY(error->sqlerrcode) ==
			   ERRCODE_CONNECTION_EXCEPTION;
}

static bool
is_fatal(const Turn *turn)
{
	const JobState *state = turn->state;

	return !may_pass(turn->error) ||
		   (state->holds_snapshot &&
			monotonic_now() - state->failing_since > OUTAGE_MILLISECONDS);
}

static void
record_error(void *context)
{
	const Turn *turn = context;

	limit_waiting();
	job_record_error(turn->state->id, turn->error, is_fatal(turn));
}

static void
fail_turn(Turn *turn)
{
	JobState *state = turn->state;

	MemoryContextReset(state->job_memory);
	state->cache = NULL;
	state->attempts = 0;
	if (state->retry_pause == 0)
		state->failing_since = monotonic_now();
	if (is_fatal(turn))
		error_log(turn->error);
	(void) session_run(record_error, turn);

	state->retry_pause = Min(Max(2 * state->retry_pause,
								 FIRST_RETRY_MILLISECONDS),
							 LAST_RETRY_MILLISECONDS);
	state->due = monotonic_now() + state->retry_pause;
}

static void
take_turn(JobState *state)
{
	Turn turn = {state};

	if (state->attempts == 0)
		turn.error = session_run(count_attempt, state);
	if (turn.error == NULL)
		turn.error = session_run(run_step, &turn);
	if (turn.error != NULL)
	{
		fail_turn(&turn);
		return;
	}
	state->retry_pause = 0;
	state->due = monotonic_now() + Max(turn.pause, 0);
}

static JobState *
state_of(int64 id)
{
	MemoryContext memory;
	MemoryContext outer;
	JobState *state;
	ListCell *cell;

	foreach(cell, states)
	{
		if (((JobState *) lfirst(cell))->id == id)
			return lfirst(cell);
	}

	outer = MemoryContextSwitchTo(TopMemoryContext);
	memory = AllocSetContextCreate(TopMemoryContext, "dynamo job state",
								   ALLOCSET_SMALL_SIZES);
	state = MemoryContextAlloc(memory, sizeof(JobState));
	*state = (JobState){id, memory,
						AllocSetContextCreate(memory, "dynamo job",
											  ALLOCSET_DEFAULT_SIZES)};
	states = lappend(states, state);
	MemoryContextSwitchTo(outer);
	return state;
}

static void
forget_unlisted(void)
{
	ListCell *cell;

	foreach(cell, states)
	{
		JobState *state = lfirst(cell);

		if (state->listed)
			state->listed = false;
		else
		{
			states = foreach_delete_current(states, cell);
			MemoryContextDelete(state->own_memory);
		}
	}
}

static void
list_jobs(void *jobs)
{
	limit_waiting();
	if (extension_is_installed())
		*(List **) jobs = job_rows_running();
}

int64
jobs_duty(void)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo job step",
												 ALLOCSET_DEFAULT_SIZES);
	List *jobs = NIL;
	ListCell *cell;
	int64 next = NEVER;

	if (session_run(list_jobs, &jobs) != NULL)
		return monotonic_now() + FIRST_RETRY_MILLISECONDS;
	foreach(cell, jobs)
	{
		JobState *state = state_of(((Job *) lfirst(cell))->id);
		MemoryContext outer = MemoryContextSwitchTo(memory);

		state->listed = true;
		if (state->due <= monotonic_now())
			take_turn(state);
		next = Min(next, state->due);
		MemoryContextSwitchTo(outer);
		MemoryContextReset(memory);
	}
	forget_unlisted();
	return next;
}

/* Upkeep is woken by every write to an indexed table, so this holds back. */
int64
jobs_recall_duty(void)
{
	static int64 not_before;
	List *jobs = NIL;

	if (monotonic_now() < not_before)
		return not_before;
	not_before = monotonic_now() + RECALL_MILLISECONDS;
	if (session_run(list_jobs, &jobs) != NULL)
		return not_before;
	if (jobs != NIL)
		demand_worker(WORKER_JOBS);
	return NEVER;
}
