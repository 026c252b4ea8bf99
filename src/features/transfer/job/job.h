/*
 * Long jobs: imports, exports and the like.
 *
 * A job is a series of short steps, run as the role that started it.  In the
 * foreground they all run in the caller's transaction, as COPY would.  In the
 * background, job_task gives each step a transaction, which also saves the
 * checkpoint, so the job goes on from there after a crash.
 */
#ifndef DYNAMO_TRANSFER_JOB_JOB_H
#define DYNAMO_TRANSFER_JOB_JOB_H

#include "datatype/timestamp.h"

#include "core/item/json.h"
#include "core/table/table.h"

#define JOB_DONE (-1)

/* The status of a job. */
#define JOB_RUNNING "RUNNING"
#define JOB_COMPLETED "COMPLETED"
#define JOB_FAILED "FAILED"
#define JOB_CANCELLED "CANCELLED"

typedef struct Job Job;

typedef struct JobKind
{
	const char *name;

	/*
	 * Works until job_step_is_over(), in a memory context that is then reset.
	 * Returns JOB_DONE, or the milliseconds to wait before the next step.
	 *
	 * An error fails the job.  In the background, though, contention,
	 * throttling or a connection error (class 08) only undoes the step, which
	 * is tried again after a pause.
	 */
	long (*step)(Job *job);

	/*
	 * Releases what the job holds outside its row, such as a snapshot, however
	 * the job ends.  This member may be NULL.  A job whose kind sets it cannot
	 * be resumed.
	 */
	void (*release)(const Job *job);
} JobKind;

typedef struct JobProgress
{
	int64 items;
	int64 skipped;
	int64 bytes;
	int64 total_bytes; /* 0 if unknown */
} JobProgress;

struct Job
{
	int64 id; /* 0 in a read-only transaction, which leaves no record */
	const JobKind *kind;
	const char *table_name;
	Oid role;
	const char *settings; /* see core/task/kept_settings.h */
	bool background;
	const Json *request; /* as given to job_start(); never secrets */
	const char *status;
	TimestampTz started_at;
	TimestampTz finished_at; /* 0 while it runs */
	const char *error;
	int error_code;
	bool is_retry; /* this step may have been begun before, and undone */

	/* A step changes these in place.  The objects start empty. */
	Json *checkpoint;
	Json *details; /* for the user to see */
	JobProgress progress;

	/*
	 * What a step keeps for the next, such as an open file.  Any step may find
	 * the cache NULL, and the memory deleted: the checkpoint must be enough.
	 */
	void *cache;
	MemoryContext memory;

	/* A step sets this if it ended before the cache reached the checkpoint. */
	bool is_resuming;

	int64 step_ends;
};

/* all_kinds lists every kind of job, and ends with NULL. */
extern void jobs_init(const JobKind *const *all_kinds);
extern const JobKind *job_kind_find(const char *name);

/*
 * Starts a job as the current user.  A background job begins once this
 * transaction commits.  Any other has run to its end when this returns.  The
 * request gains the member "table_id".
 */
extern Job *job_start(const JobKind *kind, const Table *table, Json *request,
					  bool background);

/* Like job_start(), but with a checkpoint for the first step. */
extern Job *job_start_from(const JobKind *kind, const Table *table,
						   Json *request, Json *checkpoint, bool background);

/* Is this the job's table, and not another that has since taken its name? */
extern bool job_is_of(const Job *job, const Table *table);

/*
 * Has the step used up its time?  A step may run on if its work needs one
 * transaction.
 */
extern bool job_step_is_over(const Job *job);

/*
 * Publishes the job's progress, and raises an error if the job has been
 * cancelled.
 */
extern void job_report(const Job *job);

/*
 * Runs and saves one step in the current transaction.  Returns JOB_DONE or the
 * pause.
 */
extern long job_step(Job *job);

/* Records the error of a running job.  If fatal is true, the job fails. */
extern void job_record_error(int64 id, const ErrorData *error, bool fatal);

/* These check that the current user may act as the job's role. */
extern Job *job_open(int64 id);
extern void job_cancel(int64 id);
extern void job_resume(int64 id);
extern Job *job_wait(int64 id); /* raises the error of a failed job */

#endif
