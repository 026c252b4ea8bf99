/*
 * Limits and observes an executor's waits for locks, from a timer.
 *
 * lock_timeout applies to each wait by itself, and a request for a busy item
 * waits for one transaction after another.  So the timer lowers the setting as
 * the waits add up.
 *
 * PostgreSQL looks for a deadlock once in a wait, and ends the transaction
 * that finds it.  That would be the user's SQL transaction whenever it closed
 * the cycle.  A request can simply run again, so the timer has it look often,
 * and find the deadlock first.
 */
#include "postgres.h"

#include "storage/proc.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "core/util/lock.h"
#include "http/executor/lock_watch.h"

#define TICK_MILLISECONDS 20
#define DEADLOCK_CHECK_MILLISECONDS (5 * TICK_MILLISECONDS)

/* The watch could miss a shorter wait. */
#define BRIEF_MILLISECONDS 25

static TimeoutId timer = MAX_TIMEOUTS;
static int full_patience;
static volatile int allowed;
static volatile int waited;
static volatile uint32 last_lock;

static void
on_tick(void)
{
	uint32 lock = lock_awaited();

	if (lock == 0)
		return;
	last_lock = lock;
	waited += TICK_MILLISECONDS;
	LockTimeout = Max(1, allowed - waited);
	if (waited % DEADLOCK_CHECK_MILLISECONDS == 0)
		CheckDeadLockAlert();
}

void
lock_watch_begin(int patience, bool is_brief)
{
	if (timer == MAX_TIMEOUTS)
		timer = RegisterTimeout(USER_TIMEOUT, on_tick);
	full_patience = patience;
	allowed = is_brief ? Min(patience, BRIEF_MILLISECONDS) : patience;
	waited = 0;
	last_lock = 0;
	LockTimeout = allowed;

	/* The first check also ends an autovacuum that is in the way. */
	DeadlockTimeout = TICK_MILLISECONDS / 2;
	enable_timeout_every(timer,
						 TimestampTzPlusMilliseconds(GetCurrentTimestamp(),
													 TICK_MILLISECONDS),
						 TICK_MILLISECONDS);
}

void
lock_watch_persist(void)
{
	int left = full_patience - waited;

	allowed = full_patience;
	LockTimeout = Max(1, left);
}

/* The ticks can miss most of a wait's first and last 20 ms. */
bool
lock_watch_has_run_out(void)
{
	return waited > 0 && waited + 2 * TICK_MILLISECONDS >= allowed;
}

uint32
lock_watch_end(void)
{
	disable_timeout(timer, false);
	return last_lock;
}
