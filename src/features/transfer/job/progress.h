/*
 * The jobs that are running a step right now, in shared memory.
 *
 * Other sessions cannot see a job's row change until its transaction commits,
 * which in the foreground is only at the end.
 */
#ifndef DYNAMO_TRANSFER_JOB_PROGRESS_H
#define DYNAMO_TRANSFER_JOB_PROGRESS_H

#include "nodes/pg_list.h"

#include "core/request/table_name.h"
#include "features/transfer/job/job.h"

typedef struct RunningJob
{
	int pid; /* 0 for a free slot */
	Oid database;
	int64 id;
	const JobKind *kind;
	char table_name[TABLE_NAME_MAX + 1];
	Oid role;
	TimestampTz started_at;
	JobProgress progress;
	bool cancelled;
} RunningJob;

extern void job_progress_init(void);

/*
 * Lists the job in shared memory while work() runs.  A process has one job at
 * a time.
 */
extern void job_progress_show(Job *job, void (*work)(Job *job, void *context),
							  void *context);

/*
 * Publishes progress from inside work().  Returns false if the job has been
 * cancelled.
 */
extern bool job_progress_update(const Job *job);

extern void job_progress_cancel(int64 id);

/* Returns a copy of each RunningJob of this database. */
extern List *job_progress_list(void);

#endif
