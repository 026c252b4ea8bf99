/*
 * Keeps a request on the fast path short.
 *
 * The budget is counted in a timer's ticks, and not in elapsed time.  However
 * long the kernel keeps the process off its core, that makes only one tick, so
 * a busy machine does not have short requests run twice.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "core/request/fast_path.h"
#include "core/util/lock.h"

#define TICK_MILLISECONDS 1
#define BUDGET_TICKS 2

static TimeoutId timer = MAX_TIMEOUTS;
static bool is_running;
static volatile sig_atomic_t ticks;
static volatile FastPathResult result;

/*
 * A wait for a lock is left to lock_timeout, whose error says more.  A request
 * that overruns has often just met cold caches, so it still counts as short,
 * and does not queue behind Scans.
 */
static void
on_tick(void)
{
	uint32 lock = lock_awaited();

	ticks++;
	if (lock != 0)
		result.awaited_lock = lock;
	else if (ticks >= BUDGET_TICKS && !result.has_left)
	{
		result.has_left = true;
		result.workload = WORKLOAD_SHORT;
		QueryCancelPending = true;
		InterruptPending = true;
	}
}

void
fast_path_begin(void)
{
	if (timer == MAX_TIMEOUTS)
		timer = RegisterTimeout(USER_TIMEOUT, on_tick);
	is_running = true;
	ticks = 0;
	result = (FastPathResult){0};
	enable_timeout_every(timer,
						 TimestampTzPlusMilliseconds(GetCurrentTimestamp(),
													 TICK_MILLISECONDS),
						 TICK_MILLISECONDS);
}

FastPathResult
fast_path_end(void)
{
	if (is_running)
	{
		disable_timeout(timer, false);
		is_running = false;

		/* The request may have finished before it noticed. */
		if (result.has_left)
			QueryCancelPending = false;
	}
	return result;
}

void
fast_path_leave(Workload workload)
{
	if (!is_running)
		return;
	result.has_left = true;
	result.workload = workload;
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg_internal("the request needs an executor"));
}
