/* Starts, runs and stops long jobs. */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/table/definition.h"
#include "core/task/kept_settings.h"
#include "core/task/schedule.h"
#include "core/util/monotonic.h"
#include "features/transfer/feature.h"
#include "features/transfer/job/job.h"
#include "features/transfer/job/progress.h"
#include "features/transfer/job/rows.h"

#define STEP_MILLISECONDS 500
#define POLL_MILLISECONDS 20

static const JobKind *const *kinds;

void
jobs_init(const JobKind *const *all_kinds)
{
	kinds = all_kinds;
	job_progress_init();
}

const JobKind *
job_kind_find(const char *name)
{
	for (int i = 0; kinds[i] != NULL; i++)
	{
		if (strcmp(kinds[i]->name, name) == 0)
			return kinds[i];
	}
	elog(ERROR, "unknown kind of job: %s", name);
}

static NORETURN void
raise_cancelled(int64 id)
{
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("job " INT64_FORMAT " was cancelled", id));
}

bool
job_step_is_over(const Job *job)
{
	return monotonic_now() >= job->step_ends;
}

void
job_report(const Job *job)
{
	CHECK_FOR_INTERRUPTS();
	if (!job_progress_update(job))
		raise_cancelled(job->id);
}

static void
release(const Job *job)
{
	if (job != NULL && job->finished_at == 0 && job->kind->release != NULL)
		job->kind->release(job);
}

static long
run_step(Job *job)
{
	long pause;

	job->step_ends = monotonic_now() + STEP_MILLISECONDS;
	pause = job->kind->step(job);
	job_report(job);
	if (pause == JOB_DONE)
	{
		release(job);
		job->status = JOB_COMPLETED;
		job->finished_at = GetCurrentTimestamp();
	}
	return pause;
}

static void
run_and_save_step(Job *job, void *pause)
{
	*(long *) pause = run_step(job);
	if (!job_row_save(job))
		raise_cancelled(job->id);
}

long
job_step(Job *job)
{
	long pause;

	Assert(IsTransactionState());
	job_progress_show(job, run_and_save_step, &pause);
	return pause;
}

static MemoryContext
new_memory(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "dynamo job",
								 ALLOCSET_DEFAULT_SIZES);
}

/*
 * Each step has its own memory, which lasts until the checkpoint is copied
 * into the next step's.
 */
static void
run_all_steps(Job *job, void *unused)
{
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext memory = new_memory();
	long pause = 0;

	job->memory = new_memory();
	while (pause != JOB_DONE)
	{
		MemoryContext used = memory;

		if (pause > 0)
			monotonic_sleep(pause);
		memory = new_memory();
		MemoryContextSwitchTo(used);
		pause = run_step(job);

		MemoryContextSwitchTo(memory);
		job->checkpoint = json_copy(job->checkpoint);
		job->details = json_copy(job->details);
		MemoryContextSwitchTo(outer);
		MemoryContextDelete(used);
	}
	MemoryContextDelete(job->memory);
}

Job *
job_start(const JobKind *kind, const Table *table, Json *request,
		  bool background)
{
	return job_start_from(kind, table, request, json_new(JSON_OBJECT),
						  background);
}

Job *
job_start_from(const JobKind *kind, const Table *table, Json *request,
			   Json *checkpoint, bool background)
{
	Job *job = palloc(sizeof(Job));
	bool recorded = background || !XactReadOnly;

	json_set(request, "table_id", json_new_cstring(table_id(table)));
	*job = (Job){.kind = kind,
				 .table_name = table->name,
				 .role = GetUserId(),
				 .background = background,
				 .request = request,
				 .status = JOB_RUNNING,
				 .started_at = GetCurrentTimestamp(),
				 .checkpoint = checkpoint,
				 .details = json_new(JSON_OBJECT)};
	if (background)
		job->settings = kept_settings_capture(table->relid);
	if (recorded)
		job_row_insert(job);
	if (background)
	{
		task_wake_at_commit(&job_task);
		return job;
	}

	job_progress_show(job, run_all_steps, NULL);
	if (recorded)
		(void) job_row_save(job);
	return job;
}

bool
job_is_of(const Job *job, const Table *table)
{
	return json_member_is(job->request, "table_id", table_id(table));
}

void
job_record_error(int64 id, const ErrorData *error, bool fatal)
{
	if (fatal)
		release(job_row_find(id));
	job_row_set_error(id, error, fatal);
}

/* Another role's job gets the same error as one that does not exist. */
static void
require_job(int64 id, Oid role)
{
	if (!OidIsValid(role) || !has_privs_of_role(GetUserId(), role))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("job " INT64_FORMAT " does not exist, or belongs to "
					   "another role",
					   id));
}

Job *
job_open(int64 id)
{
	Job *job = job_row_find(id);

	require_job(id, job ? job->role : InvalidOid);
	return job;
}

void
job_cancel(int64 id)
{
	const Job *job = job_row_find(id);
	Oid role = job ? job->role : InvalidOid;
	ListCell *cell;

	/*
	 * A foreground job's row is not committed yet, so look in shared memory
	 * too.
	 */
	foreach(cell, job_progress_list())
	{
		const RunningJob *running = lfirst(cell);

		if (id != 0 && running->id == id)
			role = running->role;
	}
	require_job(id, role);
	job_row_set_status(id, JOB_RUNNING, JOB_CANCELLED);
	release(job);
	job_progress_cancel(id);
}

void
job_resume(int64 id)
{
	const Job *job = job_open(id);

	if (strcmp(job->status, JOB_COMPLETED) == 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("job " INT64_FORMAT " has completed", id));
	if (job->finished_at != 0 && job->kind->release != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("job " INT64_FORMAT " cannot be resumed, because its "
					   "snapshot of the table ended with it",
					   id),
				errhint("Start a new %s.", job->kind->name));
	job_row_set_status(id, job->status, JOB_RUNNING);
	task_wake_at_commit(&job_task);
}

Job *
job_wait(int64 id)
{
	MemoryContext memory = new_memory();
	MemoryContext outer = MemoryContextSwitchTo(memory);
	Job *job;

	while ((job = job_open(id))->finished_at == 0)
	{
		/* The job may be waiting for this very transaction. */
		if (TransactionIdIsValid(GetTopTransactionIdIfAny()) ||
			IsolationUsesXactSnapshot())
			ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
					errmsg("cannot wait for a job in a transaction that has "
						   "written, or that keeps one snapshot"),
					errhint("Commit first."));
		MemoryContextReset(memory);
		monotonic_sleep(POLL_MILLISECONDS);
	}
	job_row_await_writer(id);
	MemoryContextSwitchTo(outer);

	if (strcmp(job->status, JOB_CANCELLED) == 0)
		raise_cancelled(id);
	if (strcmp(job->status, JOB_FAILED) == 0)
		ereport(ERROR, errcode(job->error_code),
				errmsg_internal("%s", job->error));
	return job;
}
