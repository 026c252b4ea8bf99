/*
 * The tasks that deliver records to SQL functions.
 *
 * A function runs in the transaction that moves its lane's position, and takes
 * a whole process meanwhile.  So the quick task, subscription_task, gives a
 * function only QUICK_MILLISECONDS.  If that is not enough, the batch is
 * undone and the subscription is slow, until it is quick again.  One with
 * several lanes is always slow.
 *
 * The slow task and its helpers run the slow ones, each under its lane's lock.
 * Any of those workers may be busy for minutes, so the quick task watches over
 * their lanes, calls another worker when one waits, and reports their errors.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lock.h"
#include "tcop/tcopprot.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/task/session.h"
#include "core/task/shortage.h"
#include "core/util/config.h"
#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "features/subscription/delivery.h"
#include "features/subscription/feature.h"
#include "features/subscription/subscriber.h"

#define QUICK_MILLISECONDS 250

/* How often the quick task looks at the lanes of slow subscriptions. */
#define WATCH_MILLISECONDS 250

/* How often a worker looks at the function that it is running. */
#define SAMPLE_MILLISECONDS 50

/*
 * So many workers may run a subscription's second and further lanes, for all
 * subscriptions together.  The others are left for each one's first.
 */
#define MAX_EXTRA_WORKERS (MAX_PARALLELISM - 1)

/* Slow workers share this while they call a function, listed or not. */
#define BUSY_LOCK lock_id(LOCK_SUBSCRIPTION_LANE, STR(""), MAX_EXTRA_WORKERS)

/* This is half of deadlock_timeout's default. */
#define CHANGE_LOCK_TIMEOUT "500ms"

typedef struct FunctionCall
{
	Delivery delivery;
	SubscriptionWork *work;
	bool is_quick; /* it runs in the quick task */
	Oid function;
	bool was_called;
	bool was_quick;
	bool is_in_function; /* an error now is the function's */
	bool is_time_limited_as_quick;
	int64 started;
	int64 deadline;
} FunctionCall;

static List *listed; /* in this round */

/* See watch_call(). */
static int64 sample_until;
static int64 may_give_way_at;
static volatile sig_atomic_t gave_way;
static volatile sig_atomic_t was_blocked;

static bool
is_slow(const Subscription *subscription)
{
	return subscription->slow || subscription->options.parallelism > 1;
}

static LockId
lane_lock(const Subscription *subscription, int lane)
{
	return lock_id(LOCK_SUBSCRIPTION_LANE, str_from_cstring(subscription->id),
				   lane);
}

/* Every call of the subscription's function shares this. */
static LockId
call_lock(const char *id)
{
	return lock_id(LOCK_SUBSCRIPTION_LANE, str_from_cstring(id),
				   MAX_PARALLELISM + 1);
}

void
function_task_cancel(const char *subscription_id)
{
	lock_cancel_holders(call_lock(subscription_id));
}

/* Returns false if the subscription may not have one more worker. */
static bool
take_worker_place(const Subscription *subscription)
{
	if (lock_try(lane_lock(subscription, MAX_PARALLELISM), ExclusiveLock))
		return true;
	for (int place = 0; place < MAX_EXTRA_WORKERS; place++)
	{
		if (lock_try(lock_id(LOCK_SUBSCRIPTION_LANE, STR(""), place),
					 ExclusiveLock))
			return true;
	}
	return false;
}

static bool
is_waiting(const Subscription *subscription, int lane)
{
	LockId lock = lane_lock(subscription, lane);

	return is_slow(subscription) && !subscription->options.paused &&
		   subscription->lockout == NULL &&
		   lane_delay(subscription, lane) == 0 &&
		   !lock_is_held(lock, ExclusiveLock) && lock_other_holders(lock) == 0;
}

static bool
any_is_waiting(void)
{
	ListCell *cell;

	foreach(cell, listed)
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
static void
call_slow_workers(void)
{
	int busy;

	if (!any_is_waiting())
		return;
	busy = lock_other_holders(BUSY_LOCK) + lock_is_held(BUSY_LOCK, ShareLock);
	task_wake(&slow_subscription_task);
	if (!shortage_tasks_are_waiting() && !shortage_process_is_asked_for())
		(void) schedule_wake_helpers(&slow_subscription_task,
									 Min(busy, MAX_HELPERS));
}

/*
 * This timer's handler notes whether the function is waiting for a table or a
 * row, since a timeout is then no record's fault.  And a long timeout must not
 * keep a process from indexes and streams, if there are too few for all.
 */
static void
watch_call(void)
{
	int64 now = monotonic_now();
	int64 since = shortage_process_wanted_since();
	uint32 event = *my_wait_event_info;

	if (now < sample_until)
		was_blocked = event == (PG_WAIT_LOCK | LOCKTAG_RELATION) ||
					  event == (PG_WAIT_LOCK | LOCKTAG_TUPLE) ||
					  event == (PG_WAIT_LOCK | LOCKTAG_TRANSACTION);
	if (now >= may_give_way_at && since != NEVER &&
		now - since >= setting_subscription_timeout)
	{
		gave_way = true;
		StatementCancelHandler(SIGINT);
	}
}

static void
set_watching(bool is_on)
{
	static TimeoutId timer = MAX_TIMEOUTS;

	if (timer == MAX_TIMEOUTS)
		timer = RegisterTimeout(USER_TIMEOUT, watch_call);
	may_give_way_at = monotonic_now() + setting_subscription_timeout;
	if (is_on)
		enable_timeout_every(timer,
							 TimestampTzPlusMilliseconds(GetCurrentTimestamp(),
														 SAMPLE_MILLISECONDS),
							 SAMPLE_MILLISECONDS);
	else
		disable_timeout(timer, false);
}

static void
limit_time(FunctionCall *call, int milliseconds)
{
	call->is_time_limited_as_quick = call->is_quick &&
									 milliseconds > QUICK_MILLISECONDS;
	if (call->is_time_limited_as_quick)
		milliseconds = QUICK_MILLISECONDS;
	call->deadline = monotonic_now() + milliseconds;
	delivery_limit_time(milliseconds);
}

static bool
has_timed_out(const FunctionCall *call, const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_QUERY_CANCELED &&
		   monotonic_now() >= call->deadline;
}

static bool
was_too_slow(const FunctionCall *call, const ErrorData *error)
{
	return has_timed_out(call, error) && call->is_time_limited_as_quick;
}

static DeliveryOutcome
outcome_of_error(const FunctionCall *call, const ErrorData *error)
{
	bool blames_records = call->is_in_function &&
						  !error_is_contention(error) &&
						  error->sqlerrcode != ERRCODE_DISK_FULL;
	OutcomeKind kind = blames_records ? OUTCOME_REJECTED : OUTCOME_UNREACHED;
	bool has_own_timeout = call->was_called &&
						   call->delivery.subscription->options.timeout > 0;

	if (has_timed_out(call, error) && was_blocked)
		return outcome_failure(
			OUTCOME_UNREACHED,
			"the batch timed out while it waited for a lock");
	if (has_timed_out(call, error))
		return outcome_failure(kind, has_own_timeout ?
										 "the batch took longer than the "
										 "subscription's timeout" :
										 "the batch took longer than "
										 "dynamo.subscription_timeout");
	if (gave_way)
		return outcome_failure(OUTCOME_UNREACHED, GAVE_WAY_MESSAGE);
	return outcome_failure(error->sqlerrcode == ERRCODE_QUERY_CANCELED ?
							   OUTCOME_UNREACHED :
							   kind,
						   error->message);
}

/* A reported failure undoes all the function's writes, so nothing is kept. */
static void
call_function(void *context)
{
	FunctionCall *call = context;
	Delivery *delivery = &call->delivery;
	Str reply;

	/* A stable function must see the writes that its records tell of. */
	PushActiveSnapshot(GetTransactionSnapshot());
	reply = subscriber_call(call->function, batch_event(&delivery->batch));
	PopActiveSnapshot();
	delivery->outcome = outcome_of_reply(reply, &delivery->batch);
	delivery->outcome.kept = 0;
	if (delivery->outcome.kind != OUTCOME_ACCEPTED)
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg_internal("%s", delivery->outcome.error));
}

/*
 * Whoever is changing the subscription may go on to need a lock that the
 * function has taken.  We give up before that could be called a deadlock.
 */
static Subscription *
lock_row(const char *id)
{
	int level = NewGUCNestLevel();
	Subscription *now;

	if (subscription_is_changed_elsewhere(id))
		config_set_nested("lock_timeout", CHANGE_LOCK_TIMEOUT);
	now = subscription_read(id, ROW_LOCKED);
	AtEOXact_GUC(true, level);
	return now;
}

/*
 * The function's writes may commit only if its records are still undelivered.
 * But it may have removed or moved its own subscription.
 */
static void
store_outcome(const FunctionCall *call)
{
	const Delivery *delivery = &call->delivery;
	const Subscription *before = delivery->subscription;
	Subscription *now = lock_row(before->id);

	if (now != NULL && call->was_quick)
		now->slow = false;
	if (now == NULL ? !subscription_is_changed_here(before->id) :
					  !outcome_apply(&delivery->outcome, &delivery->batch,
									 delivery->lane, before, now))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the subscription was changed during the batch"));
}

/*
 * The function has a subtransaction, so that its failure is stored while we
 * still have the lane's lock.
 */
static void
call_and_store(FunctionCall *call)
{
	Delivery *delivery = &call->delivery;
	ErrorData *error;

	limit_time(call, delivery_timeout(delivery->subscription));
	sample_until = call->deadline - 1;
	set_watching(true);
	call->was_called = call->is_in_function = true;
	error = catch_in_subtransaction(call_function, call);
	if (error != NULL && was_too_slow(call, error))
		ReThrowError(error);
	if (error != NULL)
	{
		set_watching(false);
		disable_timeout(STATEMENT_TIMEOUT, false);
		QueryCancelPending = false;
		if (delivery->outcome.kind == OUTCOME_ACCEPTED)
			delivery->outcome = outcome_of_error(call, error);
		limit_time(call, setting_subscription_timeout);
	}
	call->is_in_function = false;
	call->was_quick = error == NULL &&
					  monotonic_now() - call->started < QUICK_MILLISECONDS / 2;
	store_outcome(call);

	/* Its deferred triggers run at commit. */
	call->is_in_function = error == NULL;
}

static void
deliver(void *context)
{
	FunctionCall *call = context;
	Delivery *delivery = &call->delivery;
	const Subscription *subscription = call->work->listed;

	limit_time(call, setting_subscription_timeout);
	if (!lock_try(lane_lock(subscription, delivery->lane), ExclusiveLock) ||
		!take_worker_place(subscription))
	{
		/* The lane's worker goes on with it, or the quick task calls one. */
		delivery->delay = call->is_quick ? WATCH_MILLISECONDS : NEVER;
		return;
	}
	if (!delivery_begin(delivery, call->work) ||
		!delivery_gather(delivery, call->work))
		return;
	lock_acquire(call_lock(subscription->id), ShareLock);
	call->function = subscriber_find(delivery->subscription);
	if (!call->is_quick)
	{
		lock_acquire(BUSY_LOCK, ShareLock);
		call_slow_workers();
	}
	call_and_store(call);
}

static void
mark_as_slow(void *context)
{
	Delivery *delivery = context;
	Subscription *now = subscription_read(delivery->subscription->id,
										  ROW_LOCKED_IF_FREE);

	delivery->delay = now != NULL ? 0 : LOCKED_MILLISECONDS;
	if (now == NULL)
		return;
	now->slow = true;
	subscription_store_progress(now, GetCurrentTimestamp(), false, NULL);
}

static FunctionCall
try_lane(Work *work, int lane, bool is_quick)
{
	SubscriptionWork *state = work->state;
	FunctionCall call = {{state->listed, lane}, state, is_quick};
	const ErrorData *error;

	gave_way = was_blocked = false;
	call.started = monotonic_now();
	error = session_run(deliver, &call);
	set_watching(false);
	QueryCancelPending = false;
	if (error != NULL && was_too_slow(&call, error))
		(void) task_transaction(work, mark_as_slow, &call.delivery);
	else if (error != NULL)
	{
		call.delivery.outcome = outcome_of_error(&call, error);
		(void) delivery_conclude(&call.delivery, work);
	}
	return call;
}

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
			FunctionCall call = try_lane(work, lfirst_int(cell), is_quick);

			if (call.was_quick && !is_quick && list_length(lanes) == 1)
				task_wake(&subscription_task);
			if (call.was_called)
				return call.delivery.delay;
			delay = call.delivery.delay;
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
	if (!is_slow(state->listed))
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
		if (is_quick || is_slow(lfirst(cell)))
			delivery_list(lfirst(cell));
	}
	if (is_quick)
		call_slow_workers();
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
