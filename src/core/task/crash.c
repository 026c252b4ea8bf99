/*
 * Makes an assignment whose worker crashed the server back off afterwards.
 *
 * A worker marks its slot while it is busy.  After a crash the other workers
 * clear their marks, and the postmaster carries the rest over the restart.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"

#include "core/task/crash.h"
#include "core/task/schedule_internal.h"
#include "core/util/monotonic.h"

#define CRASH_BACKOFF ((Backoff){250, 30000})
#define MAX_CRASHED 8

/* A worker that has lasted this long clears its assignment's crashes. */
#define SURVIVAL_MILLISECONDS 5000

/* These are the postmaster's, since a crash clears shared memory. */
static Slot crashed[MAX_CRASHED];
static int crashed_count;

/* The postmaster sends this to the processes that did not cause the crash. */
static void
handle_sigquit(SIGNAL_ARGS)
{
	if (my_slot != NULL)
		my_slot->is_busy = false;
	SignalHandlerForCrashExit(postgres_signal_arg);
}

void
crash_watch_worker(void)
{
	pqsignal(SIGQUIT, handle_sigquit);
}

void
crash_set_busy(bool busy)
{
	my_slot->is_busy = busy;
	if (!busy && monotonic_now() - my_slot->started > SURVIVAL_MILLISECONDS)
		my_slot->crashes = 0;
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
			crashed_count == MAX_CRASHED || !assignment_is_valid(assignment))
			continue;
		crashed[crashed_count++] = (Slot){
			.wakeup = {slot->wakeup.database, assignment, NEVER},
			.held = true,
			.crashes = Min(Max(slot->crashes, 0), PG_INT16_MAX) + 1,
			.has_just_crashed = true,
		};
	}
}

void
crash_restore_slots(void)
{
	memcpy(schedule->slots, crashed, crashed_count * sizeof(Slot));
	on_shmem_exit(remember_crashes, (Datum) 0);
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
crash_back_off(void)
{
	for (int i = 0; i < MAX_CRASHED; i++)
	{
		if (schedule->slots[i].has_just_crashed)
			back_off_after_crash(&schedule->slots[i]);
	}
}

List *
crash_assignments(void)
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
