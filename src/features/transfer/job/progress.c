/* The jobs that are running a step right now, in shared memory. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"

#include "core/util/shared.h"
#include "features/transfer/job/progress.h"

#define SLOT_COUNT 256

typedef struct JobSlots
{
	LWLock lock;
	RunningJob slots[SLOT_COUNT];
} JobSlots;

static JobSlots *shared;
static RunningJob *my_slot;

static void
claim_slot(const Job *job)
{
	if (my_slot != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot run a job from inside another"));

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	for (int i = 0; i < SLOT_COUNT && my_slot == NULL; i++)
	{
		if (shared->slots[i].pid != 0)
			continue;
		my_slot = &shared->slots[i];
		*my_slot = (RunningJob){MyProcPid,
								MyDatabaseId,
								job->id,
								job->kind,
								.role = job->role,
								.started_at = job->started_at,
								.progress = job->progress};
		strlcpy(my_slot->table_name, job->table_name,
				sizeof(my_slot->table_name));
	}
	LWLockRelease(&shared->lock);

	if (my_slot == NULL)
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("%d jobs are at work already", SLOT_COUNT));
}

/*
 * This does not take the lock, because cleanup after an error should not wait.
 */
static void
release_slot(int code, Datum unused)
{
	my_slot->pid = 0;
	my_slot = NULL;
}

void
job_progress_show(Job *job, void (*work)(Job *job, void *context),
				  void *context)
{
	claim_slot(job);
	PG_ENSURE_ERROR_CLEANUP(release_slot, 0);
	{
		work(job, context);
	}
	PG_END_ENSURE_ERROR_CLEANUP(release_slot, 0);
	release_slot(0, 0);
}

bool
job_progress_update(const Job *job)
{
	bool cancelled;

	Assert(my_slot != NULL);
	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	my_slot->progress = job->progress;
	cancelled = my_slot->cancelled;
	LWLockRelease(&shared->lock);
	return !cancelled;
}

static bool
is_of_this_database(const RunningJob *slot)
{
	return slot->pid != 0 && slot->database == MyDatabaseId;
}

void
job_progress_cancel(int64 id)
{
	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	for (int i = 0; i < SLOT_COUNT; i++)
	{
		RunningJob *slot = &shared->slots[i];

		slot->cancelled |= is_of_this_database(slot) && slot->id == id;
	}
	LWLockRelease(&shared->lock);
}

List *
job_progress_list(void)
{
	RunningJob *copies = palloc(sizeof(shared->slots));
	List *slots = NIL;

	LWLockAcquire(&shared->lock, LW_SHARED);
	memcpy(copies, shared->slots, sizeof(shared->slots));
	LWLockRelease(&shared->lock);

	for (int i = 0; i < SLOT_COUNT; i++)
	{
		if (is_of_this_database(&copies[i]))
			slots = lappend(slots, &copies[i]);
	}
	return slots;
}

static void
initialize_slots(void)
{
	shared_lock_initialize(&shared->lock);
}

void
job_progress_init(void)
{
	shared_request("dynamo jobs", sizeof(JobSlots), &shared, initialize_slots);
}
