/*
 * Which databases need which tasks to run, and when.
 *
 * A wake-up sets its task's bit, which the worker clears just before it lists
 * the task's work.  If the worker leaves instead, the bit makes the assignment
 * due at once, so no wake-up is lost.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/ipc.h"
#include "utils/resowner.h"

#include "core/task/crash.h"
#include "core/task/reserve.h"
#include "core/task/schedule_internal.h"
#include "core/task/shortage.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/shared.h"
#include "core/util/utility.h"

/* The pause before a worker that died is started again. */
#define RESTART_MILLISECONDS 1000

Schedule *schedule;
Slot *my_slot;

static Slot *last_found[ASSIGNMENT_COUNT];
static uint32 wanted_at_commit;
static uint32 wanted_by_last_commit;
static bool everywhere_at_commit;

/* These are a worker's. */
static int64 my_return;
static bool is_exiting_normally;

static uint32
bit_of(const Task *task)
{
	return 1U << task_number(task);
}

Slot *
schedule_find_slot(Oid database, int assignment)
{
	Slot *slot = last_found[assignment];

	Assert(LWLockHeldByMe(&schedule->lock));
	if (slot && slot->wakeup.database == database &&
		slot->wakeup.assignment == assignment)
		return slot;
	for (slot = schedule->slots; slot < schedule->slots + SLOT_COUNT; slot++)
	{
		if (slot->wakeup.database == database &&
			(database == InvalidOid || slot->wakeup.assignment == assignment))
			return last_found[assignment] = slot;
	}
	return NULL;
}

static void
wake_launcher(void)
{
	if (schedule->launcher != NULL)
		SetLatch(schedule->launcher);
}

static bool
wake_if_running(Slot *slot, uint32 tasks)
{
	if (slot == NULL || slot->worker == NULL)
		return false;
	if ((pg_atomic_fetch_or_u32(&slot->woken, tasks) & tasks) != tasks)
		SetLatch(slot->worker);
	return true;
}

/* A new worker starts a round of each of its tasks, so it needs no bits. */
static bool
add(Oid database, int assignment, uint32 tasks)
{
	int64 now = monotonic_now();
	Slot *slot;

	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	slot = schedule_find_slot(database, assignment);
	if (slot == NULL &&
		(slot = schedule_find_slot(InvalidOid, assignment)) != NULL)
	{
		slot->wakeup = (Wakeup){database, assignment, NEVER};
		slot->held = false;
		slot->crashes = slot->evictions = slot->resume_task = 0;
	}
	if (slot == NULL)
		schedule->overflow |= schedule->launcher != MyLatch;
	else if (!wake_if_running(slot, tasks) && !slot->held &&
			 slot->wakeup.due > now)
	{
		slot->wakeup.due = now;
		wake_launcher();
	}
	LWLockRelease(&schedule->lock);
	return slot != NULL;
}

/* Returns the bits of an assignment's tasks. */
static uint32
tasks_of(int assignment)
{
	uint32 tasks = 0;

	for (int i = 0; i < task_count(); i++)
	{
		if (assignment_includes(assignment, task_numbered(i)))
			tasks |= 1U << i;
	}
	return tasks;
}

bool
schedule_add(Oid database, int assignment)
{
	return add(database, assignment, tasks_of(assignment));
}

/* Returns whether the assignment had a worker. */
static bool
wake(int assignment, uint32 tasks)
{
	bool running;

	LWLockAcquire(&schedule->lock, LW_SHARED);
	running = wake_if_running(schedule_find_slot(MyDatabaseId, assignment),
							  tasks);
	LWLockRelease(&schedule->lock);
	if (!running)
		(void) add(MyDatabaseId, assignment, tasks);
	return running;
}

void
task_wake(const Task *task)
{
	(void) wake(assignment_of(task), bit_of(task));
}

void
task_hurry(const Task *task)
{
	Slot *slot;
	bool running;

	LWLockAcquire(&schedule->lock, LW_SHARED);
	slot = schedule_find_slot(MyDatabaseId, assignment_of(task));
	running = wake_if_running(slot, bit_of(task));
	if (running)
	{
		(void) pg_atomic_fetch_or_u32(&slot->hurried, bit_of(task));
		SetLatch(slot->worker);
	}
	LWLockRelease(&schedule->lock);
	if (!running)
		task_wake(task);
}

int
schedule_wake_helpers(const Task *task, int count)
{
	int running = 0;

	Assert(count <= MAX_HELPERS);
	for (int place = 0; place < count; place++)
		running += wake(assignment_of_helper(task, place), bit_of(task));
	return running;
}

void
task_wake_at_commit(const Task *task)
{
	wanted_at_commit |= bit_of(task);
}

/*
 * One of the tasks that share a worker is recall_task, which wakes the rest.
 */
void
tasks_wake_all(void)
{
	(void) wake(ASSIGNMENT_UPKEEP, tasks_of(ASSIGNMENT_UPKEEP));
}

void
tasks_wake_all_at_commit(void)
{
	wanted_at_commit |= tasks_of(ASSIGNMENT_UPKEEP);
}

void
tasks_wake_everywhere_at_commit(void)
{
	everywhere_at_commit = true;
}

/* The launcher visits every database if it may have missed a wake-up. */
static void
wake_everywhere(void)
{
	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	schedule->overflow = true;
	wake_launcher();
	LWLockRelease(&schedule->lock);
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT)
		wanted_by_last_commit = wanted_at_commit;
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT ||
		event == XACT_EVENT_PREPARE)
		wanted_at_commit = 0;
}

/*
 * A commit's callbacks run before it has sent its invalidations or released
 * its locks.  A task that they woke could find the new work, and yet go by an
 * old definition in its cache.  So the wake-ups wait until this later point.
 */
static void
on_resource_release(ResourceReleasePhase phase, bool is_commit,
					bool is_top_level, void *unused)
{
	if (phase == RESOURCE_RELEASE_AFTER_LOCKS && is_top_level &&
		everywhere_at_commit)
	{
		everywhere_at_commit = false;
		if (is_commit)
			wake_everywhere();
	}
	while (phase == RESOURCE_RELEASE_AFTER_LOCKS && wanted_by_last_commit != 0)
	{
		const Task *task = task_numbered(
			pg_rightmost_one_pos32(wanted_by_last_commit));

		wanted_by_last_commit &= ~bit_of(task);
		task_wake(task);
	}
}

/* A prepared transaction does not remember which tasks it wanted to wake. */
static void
around_utility(const Utility *utility)
{
	if (utility_commits_prepared(utility) && extension_is_installed())
		tasks_wake_all_at_commit();
	utility_run(utility);
}

static void
detach(int exit_code, Datum unused)
{
	int64 now = monotonic_now();
	Slot *slot = my_slot;
	bool has_failed = exit_code != 0 && !is_exiting_normally;

	if (slot == NULL)
		return;
	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	my_slot = NULL;
	slot->worker = NULL;
	if (!has_failed)
		slot->evictions = 0;
	if (assignment_is_helper(slot->wakeup.assignment) && !has_failed)
		slot->wakeup.database = InvalidOid; /* it is called again if needed */
	else if (has_failed)
	{
		slot->wakeup.due = now + RESTART_MILLISECONDS;

		/*
		 * Otherwise a lasting error would cost a new process for each commit.
		 */
		slot->held = now - slot->started < RESTART_MILLISECONDS;
	}
	else if (pg_atomic_read_u32(&slot->woken) != 0)
		slot->wakeup.due = now;
	else if (my_return != NEVER) /* but after those already waiting */
		slot->wakeup.due = Max(my_return, now);
	else
		slot->wakeup.database = InvalidOid;
	wake_launcher();
	LWLockRelease(&schedule->lock);
}

void
schedule_detach(void)
{
	detach(0, (Datum) 0);
}

/* The reserved worker keeps its place by having the postmaster restart it. */
void
schedule_exit(void)
{
	is_exiting_normally = true;
	proc_exit(reserve_pid() == MyProcPid ? 1 : 0);
}

void
schedule_note_displacement(void)
{
	my_slot->wakeup.is_displaced = true;
}

bool
schedule_attach(Oid database, int assignment)
{
	static bool has_handlers;
	Slot *slot;

	Assert(my_slot == NULL);
	if (!has_handlers)
	{
		before_shmem_exit(detach, (Datum) 0);
		crash_watch_worker();
		has_handlers = true;
	}
	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	slot = schedule_find_slot(database, assignment);
	if (slot != NULL && slot->worker == NULL)
	{
		slot->worker = MyLatch;
		slot->evictable_for = InvalidOid;
		slot->held = slot->is_spare = slot->wakeup.is_displaced = false;
		slot->is_busy = false;
		slot->started = monotonic_now();
		slot->offer = NO_ASSIGNMENT;
		pg_atomic_write_u32(&slot->woken, 0);
		pg_atomic_write_u32(&slot->hurried, 0);
		my_slot = slot;
		my_return = NEVER;
	}
	LWLockRelease(&schedule->lock);
	return my_slot != NULL;
}

bool
schedule_is_woken(const Task *task)
{
	return (pg_atomic_read_u32(&my_slot->woken) & bit_of(task)) != 0;
}

bool
schedule_is_hurried(const Task *task)
{
	return (pg_atomic_read_u32(&my_slot->hurried) & bit_of(task)) != 0;
}

bool
schedule_take_wakeup(const Task *task)
{
	(void) pg_atomic_fetch_and_u32(&my_slot->hurried, ~bit_of(task));
	return (pg_atomic_fetch_and_u32(&my_slot->woken, ~bit_of(task)) &
			bit_of(task)) != 0;
}

bool
schedule_has_wakeups(void)
{
	return pg_atomic_read_u32(&my_slot->woken) != 0;
}

void
schedule_drop_wakeups(void)
{
	pg_atomic_write_u32(&my_slot->woken, 0);
}

void
schedule_come_back_at(int64 due)
{
	my_return = due;
}

void
schedule_resume_at(ResumePoint point)
{
	my_slot->resume_task = task_number(point.task) + 1;
	my_slot->resume_key_hash = point.key_hash;
}

ResumePoint
schedule_take_resume_point(void)
{
	int number = my_slot->resume_task - 1;

	my_slot->resume_task = 0;
	return (ResumePoint){number < 0 ? NULL : task_numbered(number),
						 my_slot->resume_key_hash};
}

bool
schedule_is_helping(void)
{
	return my_slot != NULL && assignment_is_helper(my_slot->wakeup.assignment);
}

int
schedule_set_spare(bool spare)
{
	int offer;

	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	my_slot->is_spare = spare;
	offer = my_slot->offer;
	LWLockRelease(&schedule->lock);
	return offer;
}

void
schedule_begin_launching(void)
{
	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	schedule->launcher = MyLatch;
	crash_back_off();
	LWLockRelease(&schedule->lock);
}

bool
schedule_offer_to_spare(const Wakeup *wakeup)
{
	bool found = false;

	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	for (Slot *slot = schedule->slots;
		 !found && slot < schedule->slots + SLOT_COUNT; slot++)
	{
		found = slot->wakeup.database == wakeup->database &&
				slot->worker != NULL && slot->is_spare;
		if (!found)
			continue;
		slot->is_spare = false;
		slot->offer = wakeup->assignment;
		SetLatch(slot->worker);
	}
	LWLockRelease(&schedule->lock);
	return found;
}

/* If the worker never attaches, the assignment falls due again. */
void
schedule_note_start(const Wakeup *wakeup)
{
	Slot *slot;

	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	slot = schedule_find_slot(wakeup->database, wakeup->assignment);
	if (slot != NULL && slot->worker == NULL &&
		slot->wakeup.due == wakeup->due)
	{
		slot->held = true;
		slot->wakeup.due = monotonic_now() + RESTART_MILLISECONDS;
	}
	LWLockRelease(&schedule->lock);
}

void
schedule_cancel(Oid database)
{
	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	for (Slot *slot = schedule->slots; slot < schedule->slots + SLOT_COUNT;
		 slot++)
	{
		if (slot->wakeup.database == database && slot->worker == NULL)
			slot->wakeup.database = InvalidOid;
	}
	LWLockRelease(&schedule->lock);
}

List *
schedule_wakeups(void)
{
	List *wakeups = NIL;

	LWLockAcquire(&schedule->lock, LW_SHARED);
	for (Slot *slot = schedule->slots; slot < schedule->slots + SLOT_COUNT;
		 slot++)
	{
		if (OidIsValid(slot->wakeup.database) && slot->worker == NULL)
			wakeups = lappend(wakeups, memcpy(palloc(sizeof(Wakeup)),
											  &slot->wakeup, sizeof(Wakeup)));
	}
	LWLockRelease(&schedule->lock);
	return wakeups;
}

bool
schedule_take_overflow(void)
{
	bool overflow;

	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	overflow = schedule->overflow;
	schedule->overflow = false;
	LWLockRelease(&schedule->lock);
	return overflow;
}

static void
initialize(void)
{
	shared_lock_initialize(&schedule->lock);
	crash_restore_slots();
	for (int i = 0; i < SLOT_COUNT; i++)
	{
		pg_atomic_init_u32(&schedule->slots[i].woken, 0);
		pg_atomic_init_u32(&schedule->slots[i].hurried, 0);
	}
}

void
schedule_init(void)
{
	shared_request("dynamo schedule", sizeof(Schedule), &schedule, initialize);
	reserve_init();
	shortage_init();
	utility_wrap(around_utility);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterResourceReleaseCallback(on_resource_release, NULL);
}
