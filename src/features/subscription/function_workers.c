/*
 * Which process runs which of the lanes of subscribers' functions.
 *
 * Workers tell each other by locks, which a crash or an error cannot leave
 * behind.
 */
#include "postgres.h"

#include "core/task/schedule.h"
#include "core/task/shortage.h"
#include "core/util/lock.h"
#include "features/subscription/feature.h"
#include "features/subscription/function_workers.h"
#include "features/subscription/lane.h"

/*
 * So many workers may run a subscription's second and further lanes, for all
 * subscriptions together.  The others are left for each one's first.
 */
#define MAX_EXTRA_WORKERS (MAX_PARALLELISM - 1)

/* A subscription has a lock for each of its lanes, and then these. */
enum
{
	FIRST_WORKER_LOCK = MAX_PARALLELISM,
	ANY_CALL_LOCK /* shared */
};

/* A database has a lock for each extra worker, and then this. */
enum
{
	BUSY_WORKER_LOCK = MAX_EXTRA_WORKERS /* shared by slow workers in a call */
};

static LockId
subscription_lock(const Subscription *subscription, int number)
{
	return lock_id(LOCK_SUBSCRIPTION_LANE, str_from_cstring(subscription->id),
				   number);
}

static LockId
database_lock(int number)
{
	return lock_id(LOCK_SUBSCRIPTION_LANE, STR(""), number);
}

bool
function_workers_take_lane(const Subscription *subscription, int lane)
{
	if (!lock_try(subscription_lock(subscription, lane), ExclusiveLock))
		return false;
	if (lock_try(subscription_lock(subscription, FIRST_WORKER_LOCK),
				 ExclusiveLock))
		return true;
	for (int place = 0; place < MAX_EXTRA_WORKERS; place++)
	{
		if (lock_try(database_lock(place), ExclusiveLock))
			return true;
	}
	return false;
}

static bool
is_waiting(const Subscription *subscription, int lane)
{
	LockId lock = subscription_lock(subscription, lane);

	return subscription_is_slow(subscription) &&
		   !subscription->options.paused && subscription->lockout == NULL &&
		   lane_delay(subscription, lane) == 0 &&
		   !lock_is_held(lock, ExclusiveLock) && lock_other_holders(lock) == 0;
}

static bool
any_is_waiting(const List *pending)
{
	const ListCell *cell;

	foreach(cell, pending)
	{
		const Subscription *subscription = lfirst(cell);

		for (int lane = 0; lane < subscription->options.parallelism; lane++)
		{
			if (is_waiting(subscription, lane))
				return true;
		}
	}
	return false;
}

/*
 * If a slow lane is waiting, wakes one worker more than are busy.  That one
 * does the same before it calls a function, so workers come only as needed.
 */
void
function_workers_wake(const List *pending)
{
	LockId lock = database_lock(BUSY_WORKER_LOCK);
	int busy;

	if (!any_is_waiting(pending))
		return;
	busy = lock_other_holders(lock) + lock_is_held(lock, ShareLock);
	task_wake(&slow_subscription_task);
	if (!shortage_tasks_are_waiting() && !shortage_process_is_asked_for())
		(void) schedule_wake_helpers(&slow_subscription_task,
									 Min(busy, MAX_HELPERS));
}

void
function_workers_begin_call(const Subscription *subscription, bool is_quick,
							const List *pending)
{
	lock_acquire(subscription_lock(subscription, ANY_CALL_LOCK), ShareLock);
	if (is_quick)
		return;
	lock_acquire(database_lock(BUSY_WORKER_LOCK), ShareLock);
	function_workers_wake(pending);
}

void
function_workers_cancel(const Subscription *subscription)
{
	lock_cancel_holders(subscription_lock(subscription, ANY_CALL_LOCK));
}
