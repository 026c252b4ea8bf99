/* Ends workers that are in somebody's way. */
#include "postgres.h"

#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"

#include "core/task/eviction.h"
#include "core/task/schedule_internal.h"
#include "core/util/monotonic.h"

#define STOP_POLL_MILLISECONDS 10

/*
 * The allowance for a lock wait grows, so that the task gets through at last.
 */
#define BLOCKED_BACKOFF ((Backoff){2000, 3600 * 1000})

void
task_allow_eviction(Oid relid)
{
	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	my_slot->evictable_for = relid;
	LWLockRelease(&schedule->lock);
}

/* A worker cannot exit while we hold the lock, so the pid is still its own. */
void
tasks_evict(Oid database, Oid relid)
{
	LWLockAcquire(&schedule->lock, LW_SHARED);
	for (Slot *slot = schedule->slots; slot < schedule->slots + SLOT_COUNT;
		 slot++)
	{
		if (slot->wakeup.database == database && slot->worker != NULL &&
			OidIsValid(slot->evictable_for) &&
			(!OidIsValid(relid) || relid == slot->evictable_for))
			(void) kill(slot->worker->owner_pid, SIGTERM);
	}
	LWLockRelease(&schedule->lock);
}

/* Returns whether the task has a worker there. */
static bool
signal_worker(const Task *task, Oid database)
{
	const Slot *slot;
	bool has_worker;

	LWLockAcquire(&schedule->lock, LW_SHARED);
	slot = schedule_find_slot(database, assignment_of(task));
	has_worker = slot != NULL && slot->worker != NULL;
	if (has_worker)
		(void) kill(slot->worker->owner_pid, SIGTERM);
	LWLockRelease(&schedule->lock);
	return has_worker;
}

void
task_stop_worker(const Task *task, Oid database, int64 deadline)
{
	while (signal_worker(task, database) && monotonic_now() < deadline)
		monotonic_sleep(STOP_POLL_MILLISECONDS);
}

static bool
is_blocked(const Slot *slot, PGPROC *process)
{
	TimestampTz since = (TimestampTz) pg_atomic_read_u64(&process->waitStart);
	int assignment = slot->wakeup.assignment;

	return assignment < ASSIGNMENT_UPKEEP &&
		   task_numbered(assignment)->waits_for_transactions &&
		   process->waitLock != NULL && since != 0 &&
		   TimestampDifferenceExceeds(since, GetCurrentTimestamp(),
									  (int) backoff_pause(BLOCKED_BACKOFF,
														  slot->evictions));
}

void
task_evict_if_blocked(int pid)
{
	PGPROC *process = BackendPidGetProc(pid);

	if (process == NULL)
		return;
	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	for (Slot *slot = schedule->slots; slot < schedule->slots + SLOT_COUNT;
		 slot++)
	{
		if (slot->worker == NULL || slot->worker->owner_pid != pid ||
			!is_blocked(slot, process))
			continue;
		slot->evictions++;
		slot->wakeup.is_displaced = true;
		(void) kill(pid, SIGTERM);
	}
	LWLockRelease(&schedule->lock);
}
