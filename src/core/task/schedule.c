/*
 * Which databases need which tasks to run, and when.
 *
 * A wake-up sets its task's bit, which the worker clears just before it lists
 * the task's work.  If the worker leaves instead, the bit makes the assignment
 * due at once, so no wake-up is lost.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "port/pg_bitutils.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/resowner.h"
#include "utils/timestamp.h"

#include "core/task/reserve.h"
#include "core/task/schedule.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/shared.h"
#include "core/util/utility.h"

#define SLOT_COUNT 1024

/* The pause before a worker that died is started again. */
#define RESTART_MILLISECONDS 1000

#define STOP_POLL_MILLISECONDS 10

#define CRASH_BACKOFF ((Backoff){250, 30000})
#define MAX_CRASHED 8

/* A worker that has lasted this long clears its assignment's crashes. */
#define SURVIVAL_MILLISECONDS 5000

/* An ask for a process holds until every worker has had time to see it. */
#define ASKING_MILLISECONDS 1000

/*
 * The allowance for a lock wait grows, so that the task gets through at last.
 */
#define BLOCKED_BACKOFF ((Backoff){2000, 3600 * 1000})

typedef struct Slot
{
	Wakeup wakeup; /* the slot is free if this has no database */
	bool held;	   /* no wake-up makes it due sooner */
	int crashes;
	bool has_just_crashed;
	int evictions;	 /* from lock waits, since a worker last left by itself */
	int resume_task; /* a number plus one, or 0 */
	uint32 resume_key_hash;

	/* The rest mean nothing while worker is NULL. */
	Latch *worker;
	pg_atomic_uint32 woken;
	pg_atomic_uint32 hurried;
	Oid evictable_for; /* a table */
	bool is_spare;
	int offer;
	volatile sig_atomic_t is_busy;
} Slot;

typedef struct Schedule
{
	LWLock lock;
	Latch *launcher;
	bool overflow;
	volatile int64 waiting_since;
	volatile int64 process_asked_since;
	volatile int64 process_asked_at;
	Slot slots[SLOT_COUNT];
} Schedule;

static Schedule *schedule;
static Slot *last_found[ASSIGNMENT_COUNT];
static uint32 wanted_at_commit;
static uint32 wanted_by_last_commit;

/* The postmaster carries these over a crash, which clears shared memory. */
static Slot crashed[MAX_CRASHED];
static int crashed_count;

/* These are a worker's. */
static Slot *my_slot;
static int64 my_start;
static int64 my_return;
static bool is_exiting_normally;

static uint32
bit_of(const Task *task)
{
	return 1U << task_number(task);
}

int
assignment_of(const Task *task)
{
	return task->worker == TASK_SHARES_WORKER ? ASSIGNMENT_UPKEEP :
												task_number(task);
}

static int
helper_assignment(const Task *task, int place)
{
	return ASSIGNMENT_UPKEEP + 1 + task_number(task) * MAX_HELPERS + place;
}

/* Returns the number of the one task of any assignment but upkeep. */
static int
task_number_of(int assignment)
{
	return assignment_is_helper(assignment) ?
			   (assignment - ASSIGNMENT_UPKEEP - 1) / MAX_HELPERS :
			   assignment;
}

bool
assignment_includes(int assignment, const Task *task)
{
	return assignment_is_helper(assignment) ?
			   task_number_of(assignment) == task_number(task) :
			   assignment_of(task) == assignment;
}

char *
assignment_name(int assignment)
{
	if (assignment_is_helper(assignment))
		return psprintf("dynamo %s helper",
						task_numbered(task_number_of(assignment))->name);
	return psprintf("dynamo %s", assignment == ASSIGNMENT_UPKEEP ?
									 "upkeep" :
									 task_numbered(assignment)->name);
}

/* With InvalidOid, this finds a free slot. */
static Slot *
find_slot(Oid database, int assignment)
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
	slot = find_slot(database, assignment);
	if (slot == NULL && (slot = find_slot(InvalidOid, assignment)) != NULL)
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
	running = wake_if_running(find_slot(MyDatabaseId, assignment), tasks);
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

	task_wake(task);
	LWLockAcquire(&schedule->lock, LW_SHARED);
	slot = find_slot(MyDatabaseId, assignment_of(task));
	if (slot != NULL && slot->worker != NULL)
	{
		(void) pg_atomic_fetch_or_u32(&slot->hurried, bit_of(task));
		SetLatch(slot->worker);
	}
	LWLockRelease(&schedule->lock);
}

int
schedule_wake_helpers(const Task *task, int count)
{
	int running = 0;

	Assert(count <= MAX_HELPERS);
	for (int place = 0; place < count; place++)
		running += wake(helper_assignment(task, place), bit_of(task));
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
		slot->held = now - my_start < RESTART_MILLISECONDS;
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

/* The postmaster sends this to the processes that did not cause the crash. */
static void
handle_sigquit(SIGNAL_ARGS)
{
	if (my_slot != NULL)
		my_slot->is_busy = false;
	SignalHandlerForCrashExit(postgres_signal_arg);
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
		pqsignal(SIGQUIT, handle_sigquit);
		has_handlers = true;
	}
	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	slot = find_slot(database, assignment);
	if (slot != NULL && slot->worker == NULL)
	{
		slot->worker = MyLatch;
		slot->evictable_for = InvalidOid;
		slot->held = slot->is_spare = slot->wakeup.is_displaced = false;
		slot->is_busy = false;
		slot->offer = NO_ASSIGNMENT;
		pg_atomic_write_u32(&slot->woken, 0);
		pg_atomic_write_u32(&slot->hurried, 0);
		my_slot = slot;
		my_start = monotonic_now();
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
schedule_is_short_of_processes(void)
{
	return schedule->waiting_since != NEVER;
}

bool
schedule_is_helping(void)
{
	return my_slot != NULL && assignment_is_helper(my_slot->wakeup.assignment);
}

void
schedule_ask_for_process(void)
{
	if (!schedule_process_is_asked_for())
		schedule->process_asked_since = monotonic_now();
	schedule->process_asked_at = monotonic_now();
}

bool
schedule_process_is_asked_for(void)
{
	return monotonic_now() - schedule->process_asked_at < ASKING_MILLISECONDS;
}

/* The reserved worker's place is of no use to the endpoint. */
int64
schedule_process_wanted_since(void)
{
	int64 by_tasks = schedule->waiting_since;
	int64 by_endpoint = schedule->process_asked_since;

	if (!schedule_process_is_asked_for() || reserve_pid() == MyProcPid)
		return by_tasks;
	return Min(by_tasks, by_endpoint);
}

void
schedule_set_busy(bool busy)
{
	my_slot->is_busy = busy;
	if (!busy && monotonic_now() - my_start > SURVIVAL_MILLISECONDS)
		my_slot->crashes = 0;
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
	slot = find_slot(database, assignment_of(task));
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

void
schedule_set_waiting_since(int64 since)
{
	schedule->waiting_since = since;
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
schedule_evict_if_blocked(int pid)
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

/*
 * The pause starts only now, because recovery may have taken longer than it.
 */
static void
back_off_after_crash(Slot *slot)
{
	int64 pause = backoff_pause(CRASH_BACKOFF, slot->crashes - 1);

	slot->has_just_crashed = false;
	slot->wakeup.due = monotonic_now() + pause;
	ereport(LOG, errmsg("worker \"%s\" of the database with OID %u crashed, "
						"and starts again in %d ms",
						assignment_name(slot->wakeup.assignment),
						slot->wakeup.database, (int) pause));
}

void
schedule_begin_launching(void)
{
	LWLockAcquire(&schedule->lock, LW_EXCLUSIVE);
	schedule->launcher = MyLatch;
	for (Slot *slot = schedule->slots; slot < schedule->slots + MAX_CRASHED;
		 slot++)
	{
		if (slot->has_just_crashed)
			back_off_after_crash(slot);
	}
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
	slot = find_slot(wakeup->database, wakeup->assignment);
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

List *
schedule_crashed_assignments(void)
{
	List *assignments = NIL;

	LWLockAcquire(&schedule->lock, LW_SHARED);
	for (Slot *slot = schedule->slots; slot < schedule->slots + SLOT_COUNT;
		 slot++)
	{
		if (slot->wakeup.database == MyDatabaseId && slot->crashes > 0)
			assignments = lappend_int(assignments, slot->wakeup.assignment);
	}
	LWLockRelease(&schedule->lock);
	return assignments;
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

/*
 * This runs in the postmaster, when every other process is gone.  The memory
 * may be damaged, so nothing in it is followed or used unchecked.
 */
static void
remember_crashes(int exit_code, Datum unused)
{
	crashed_count = 0;
	for (Slot *slot = schedule->slots; slot < schedule->slots + SLOT_COUNT;
		 slot++)
	{
		int assignment = slot->wakeup.assignment;

		if (slot->worker == NULL || !slot->is_busy ||
			crashed_count == MAX_CRASHED ||
			(assignment != ASSIGNMENT_UPKEEP &&
			 (assignment < 0 || task_number_of(assignment) >= task_count())))
			continue;
		crashed[crashed_count++] = (Slot){
			.wakeup = {slot->wakeup.database, assignment, NEVER},
			.held = true,
			.crashes = Min(Max(slot->crashes, 0), PG_INT16_MAX) + 1,
			.has_just_crashed = true,
		};
	}
}

static void
initialize(void)
{
	shared_lock_initialize(&schedule->lock);
	schedule->waiting_since = NEVER;
	memcpy(schedule->slots, crashed, crashed_count * sizeof(Slot));
	for (int i = 0; i < SLOT_COUNT; i++)
	{
		pg_atomic_init_u32(&schedule->slots[i].woken, 0);
		pg_atomic_init_u32(&schedule->slots[i].hurried, 0);
	}
	on_shmem_exit(remember_crashes, (Datum) 0);
}

void
schedule_init(void)
{
	shared_request("dynamo schedule", sizeof(Schedule), &schedule, initialize);
	reserve_init();
	utility_wrap(around_utility);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterResourceReleaseCallback(on_resource_release, NULL);
}
