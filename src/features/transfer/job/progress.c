/* The jobs that are running a step right now, in shared memory. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"

#include "core/util/shared.h"
#include "features/transfer/job/progress.h"

#define NOTICE_COUNT 256

typedef struct Board
{
	LWLock lock;
	RunningJob notices[NOTICE_COUNT];
} Board;

static Board *board;
static RunningJob *mine;

static void
post(const Job *job)
{
	if (mine != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot run a job from inside another"));

	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	for (int i = 0; i < NOTICE_COUNT && mine == NULL; i++)
	{
		if (board->notices[i].pid != 0)
			continue;
		mine = &board->notices[i];
		*mine = (RunningJob){MyProcPid,
							 MyDatabaseId,
							 job->id,
							 job->kind,
							 .role = job->role,
							 .started_at = job->started_at,
							 .progress = job->progress};
		strlcpy(mine->table_name, job->table_name, sizeof(mine->table_name));
	}
	LWLockRelease(&board->lock);

	if (mine == NULL)
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("%d jobs are at work already", NOTICE_COUNT));
}

/*
 * This does not take the lock, because cleanup after an error should not wait.
 */
static void
take_down(int code, Datum unused)
{
	mine->pid = 0;
	mine = NULL;
}

void
job_progress_show(Job *job, void (*work)(Job *job, void *context),
				  void *context)
{
	post(job);
	PG_ENSURE_ERROR_CLEANUP(take_down, 0);
	{
		work(job, context);
	}
	PG_END_ENSURE_ERROR_CLEANUP(take_down, 0);
	take_down(0, 0);
}

bool
job_progress_update(const Job *job)
{
	bool cancelled;

	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	mine->progress = job->progress;
	cancelled = mine->cancelled;
	LWLockRelease(&board->lock);
	return !cancelled;
}

static bool
is_of_this_database(const RunningJob *notice)
{
	return notice->pid != 0 && notice->database == MyDatabaseId;
}

void
job_progress_cancel(int64 id)
{
	LWLockAcquire(&board->lock, LW_EXCLUSIVE);
	for (int i = 0; i < NOTICE_COUNT; i++)
	{
		RunningJob *notice = &board->notices[i];

		notice->cancelled |= is_of_this_database(notice) && notice->id == id;
	}
	LWLockRelease(&board->lock);
}

List *
job_progress_list(void)
{
	RunningJob *copies = palloc(sizeof(board->notices));
	List *notices = NIL;

	LWLockAcquire(&board->lock, LW_SHARED);
	memcpy(copies, board->notices, sizeof(board->notices));
	LWLockRelease(&board->lock);

	for (int i = 0; i < NOTICE_COUNT; i++)
	{
		if (is_of_this_database(&copies[i]))
			notices = lappend(notices, &copies[i]);
	}
	return notices;
}

static void
initialize_board(void)
{
	shared_lock_initialize(&board->lock);
}

void
job_progress_init(void)
{
	shared_request("dynamo jobs", sizeof(Board), &board, initialize_board);
}
