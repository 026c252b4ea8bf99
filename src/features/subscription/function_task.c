/*
 * The tasks that deliver records to SQL functions.
 *
 * A function takes a whole process while it runs.  So the quick task,
 * subscription_task, gives it only a moment.  If that is not enough, the batch
 * is undone and the subscription is slow, until it is quick again.  One with
 * several lanes is always slow.
 *
 * The slow task and its helpers run the slow ones, each under its lane's lock.
 * Any of those workers may be busy for minutes, so the quick task watches over
 * their lanes, calls another worker when one waits, and reports their errors.
 */
#include "postgres.h"

#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/util/monotonic.h"
#include "features/subscription/feature.h"
#include "features/subscription/function_call.h"
#include "features/subscription/function_workers.h"

/* How often the quick task looks at the lanes of slow subscriptions. */
#define WATCH_MILLISECONDS 250

static List *listed; /* in this round */

/* Calls the function once at most, so that subscriptions take turns. */
static int64
run_lanes(Work *work, bool is_quick)
{
	const SubscriptionWork *state = work->state;
	List *lanes = lanes_in_order(state->listed);
	int64 next = NEVER;
	ListCell *cell;

	foreach(cell, lanes)
	{
		int64 delay = delivery_delay(state, lfirst_int(cell));

		if (delay == 0)
		{
			CallResult call = function_call(work, lfirst_int(cell), is_quick,
											listed);

			if (call.was_quick && !is_quick && list_length(lanes) == 1)
				task_wake(&subscription_task);
			if (call.was_called)
				return call.delay;
			delay = call.delay;
		}
		next = Min(next, delay);
	}
	return next;
}

static int64
run_quick(Work *work)
{
	const SubscriptionWork *state = work->state;
	int64 next = NEVER;

	delivery_report(work);
	if (!subscription_is_slow(state->listed))
		return run_lanes(work, true);
	for (int lane = 0; lane < state->listed->options.parallelism; lane++)
	{
		int64 delay = delivery_delay(state, lane);

		next = Min(next, delay > 0 ? delay : WATCH_MILLISECONDS);
	}
	return next;
}

static int64
run_slow(Work *work)
{
	work->keeps_error = false; /* the quick task keeps it */
	return run_lanes(work, false);
}

static void
list_subscriptions(void)
{
	bool is_quick = task_is_running(&subscription_task);
	ListCell *cell;

	delivery_limit_time(setting_subscription_timeout);
	listed = subscriptions_pending(RECEIVER_FUNCTION);
	foreach(cell, listed)
	{
		if (is_quick || subscription_is_slow(lfirst(cell)))
			delivery_list(lfirst(cell));
	}
	if (is_quick)
		function_workers_wake(listed);
}

static bool
has_work(void)
{
	return subscriptions_are_pending(RECEIVER_FUNCTION);
}

/*
 * Commits need not wait for standbys: a failover that loses a position also
 * loses the function's effects.  The short deadlock_timeout makes a function,
 * which is simply run again, lose a deadlock with a user's transaction.
 */
static const char *const settings[] = {"synchronous_commit", "local",
									   "deadlock_timeout", "100ms", NULL};

const Task subscription_task = {
	.name = "subscriptions",
	.action = "deliver records to subscription",
	.worker = TASK_BORROWS_WORKER,
	.settings = settings,
	.retries_itself = true,
	.state_size = sizeof(SubscriptionWork),
	.list = list_subscriptions,
	.run = run_quick,
	.has_work = has_work,
};

const Task slow_subscription_task = {
	.name = "slow subscriptions",
	.action = "deliver records to subscription",
	.worker = TASK_BORROWS_WORKER,
	.settings = settings,
	.retries_itself = true,
	.state_size = sizeof(SubscriptionWork),
	.list = list_subscriptions,
	.run = run_slow,
	.has_work = has_work,
};
