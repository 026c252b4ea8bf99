/*
 * The task that runs jobs in the background.
 *
 * A batch is one step of a job.  The step reads the job's row afresh, so all
 * that this process holds between steps may be thrown away.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/syscache.h"

#include "core/task/kept_settings.h"
#include "core/task/round.h"
#include "core/task/session.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "features/transfer/feature.h"
#include "features/transfer/job/rows.h"

/*
 * A job with a snapshot holds back vacuum, so it gives up after failing for
 * this long.
 */
#define OUTAGE_MILLISECONDS (60 * 60 * 1000)

/* This limit keeps a job that crashes the server from doing so for ever. */
#define MAX_ATTEMPTS 10

/* Reading up to a checkpoint is about this much faster than loading was. */
#define RESUME_SPEEDUP 4

typedef struct JobState
{
	int64 id;
	MemoryContext memory;
	void *cache;
	int64 cache_began;
	int64 stay_until;
	int64 attempts; /* 0 until this process has taken the job up */
	bool holds_snapshot;
} JobState;

typedef struct JobStep
{
	Work *work;
	long pause;
	const ErrorData *error;
} JobStep;

static void
list_jobs(void)
{
	ListCell *cell;

	foreach(cell, job_rows_running())
	{
		const Job *job = lfirst(cell);
		char *id = psprintf(INT64_FORMAT, job->id);
		Work *work = task_work(id, psprintf("%s %s of %s", job->kind->name, id,
											job->table_name));
		JobState *state = work->state;

		state->id = job->id;
		if (state->memory == NULL)
			state->memory = AllocSetContextCreate(work->memory, "dynamo job",
												  ALLOCSET_DEFAULT_SIZES);
	}
}

static bool
has_work(void)
{
	return job_rows_running() != NIL;
}

static void
count_attempt(void *context)
{
	JobState *state = context;

	state->attempts = job_row_count_attempt(state->id);
}

/*
 * A job that has had to find its place again then works for as long as that
 * took.  Otherwise its turns could all be spent on finding the place.
 */
static int64
restart_cost(JobState *state, const Job *job)
{
	int64 now = monotonic_now();
	int64 elapsed = now - state->cache_began;

	if (job->is_resuming)
		state->stay_until = now + elapsed;
	if (now <= state->stay_until)
		return NEVER;
	return job->cache != NULL ? elapsed / RESUME_SPEEDUP : 0;
}

static void
run_step(void *context)
{
	JobStep *step = context;
	JobState *state = step->work->state;
	Job *job = job_row_find(state->id);

	if (job == NULL || job->finished_at != 0)
		return;
	state->holds_snapshot = job->kind->release != NULL;
	step->work->needs_this_process = state->holds_snapshot;
	if (state->attempts > MAX_ATTEMPTS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the job was interrupted %d times without progress",
					   MAX_ATTEMPTS));
	if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(job->role)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the role that started the job has been dropped"));

	session_become_requester(job->role);
	kept_settings_apply(job->settings);
	job->memory = state->memory;
	job->cache = state->cache;
	if (job->cache == NULL)
		state->cache_began = monotonic_now();
	step->pause = job_step(job);
	state->cache = job->cache;
	step->work->restart_cost = restart_cost(state, job);
}

/*
 * Is the step worth retrying?  That includes a cancel: one that commits has
 * ended the job anyway, and one that is rolled back should not end it.
 */
static bool
is_transient(const ErrorData *error)
{
	return error_is_contention(error) ||
		   error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
		   error->sqlerrcode == exception_form(EXC_THROTTLING)->sqlstate ||
		   ERRCODE_TO_CATEGORY(error->sqlerrcode) ==
			   ERRCODE_CONNECTION_EXCEPTION;
}

/*
 * Stores the error in the job's own row too, since it may be the job's
 * outcome.
 */
static void
record_error(void *context)
{
	const JobStep *step = context;
	const JobState *state = step->work->state;
	int64 outage = monotonic_now() - step->work->failing_since +
				   step->work->inherited_pause;
	bool is_fatal = !is_transient(step->error) ||
					(state->holds_snapshot && outage > OUTAGE_MILLISECONDS);

	job_record_error(state->id, step->error, is_fatal);
}

static int64
run(Work *work)
{
	JobState *state = work->state;
	JobStep step = {work};

	if (state->attempts == 0)
		step.error = task_transaction(work, count_attempt, state);
	if (step.error == NULL)
		step.error = task_transaction(work, run_step, &step);
	if (step.error == NULL)
		return Max(step.pause, 0);

	MemoryContextReset(state->memory);
	state->cache = NULL;
	state->attempts = state->stay_until = work->restart_cost = 0;
	(void) task_transaction(work, record_error, &step);
	return NEVER;
}

/*
 * The lock timeout is short because other jobs are waiting, but long enough
 * for a lock wait to cancel autovacuum.
 */
const Task job_task = {
	.name = "jobs",
	.action = "run job",
	.worker = TASK_KEEPS_WORKER,
	.settings = TASK_SETTINGS("lock_timeout", "2s"),
	.backoff = {100, 30000},
	.state_size = sizeof(JobState),
	.list = list_jobs,
	.run = run,
	.has_work = has_work,
};
