/* The steps of a delivery, which are alike for every kind of subscriber. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"
#include "utils/syscache.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "core/task/kept_settings.h"
#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/task/session.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "features/subscription/dead_letters.h"
#include "features/subscription/delivery.h"
#include "features/subscription/feature.h"

/* Nothing wakes us when a lockout is lifted, perhaps from another database. */
#define LOCKOUT_MILLISECONDS 1000

/* The timer repeats, in case a function traps the first cancellation. */
#define CANCEL_AGAIN_MILLISECONDS 250

#define UNSTORED_MILLISECONDS 1000
#define GATHER_LOCK_TIMEOUT "2ms"

/*
 * A subscription's errors can quote what only its role may read, so this is
 * not table work, whose errors the table's readers see.
 */
void
delivery_list(const Subscription *subscription)
{
	Work *work = task_work(subscription->id,
						   psprintf("%s of %s", subscription->name,
									subscription->table_name));

	work->keeps_error = true;
	work->due = 0;
	((SubscriptionWork *) work->state)->listed = subscription;
}

void
delivery_wake(const Subscription *subscription)
{
	task_wake_at_commit(receiver_kind(&subscription->receiver) ==
								RECEIVER_FUNCTION ?
							&subscription_task :
							&subscription_request_task);
}

void
delivery_report(Work *work)
{
	SubscriptionWork *state = work->state;
	const Subscription *listed = state->listed;

	if (listed->failures == 0)
		task_succeed(work);
	else if (listed->total_failures != state->reported_failures)
		task_fail(work, &(ErrorData){.message = (char *) listed->last_error,
									 .sqlerrcode =
										 ERRCODE_EXTERNAL_ROUTINE_EXCEPTION});
	state->reported_failures = listed->total_failures;
}

static int64
pause_delay(const Subscription *subscription)
{
	if (subscription->options.paused)
		return NEVER;
	return subscription->lockout != NULL ? LOCKOUT_MILLISECONDS : 0;
}

int64
delivery_delay(const SubscriptionWork *work, int lane)
{
	const Subscription *listed = work->listed;
	int64 delay = lane_delay(listed, lane);
	int64 held = monotonic_until(work->held_until);
	int64 window = tally_delay(&work->tallies[lane], listed, lane,
							   listed->last_ordinal);

	if (window != NEVER && !listed->has_redrives)
		delay = Max(delay, window);
	delay = Max(delay, held);
	return Max(delay, pause_delay(listed));
}

void
delivery_hold_back(Delivery *delivery, SubscriptionWork *work, int64 delay)
{
	delivery->delay = delay;
	work->held_until = monotonic_now() + delay;
}

int
delivery_timeout(const Subscription *subscription)
{
	if (subscription->options.timeout > 0)
		return subscription->options.timeout;

	/* Lambda ends a function at the function's own timeout. */
	return subscription->receiver.lambda ? MAX_TIMEOUT_MS :
										   setting_subscription_timeout;
}

void
delivery_limit_time(int milliseconds)
{
	enable_timeout_every(STATEMENT_TIMEOUT,
						 TimestampTzPlusMilliseconds(GetCurrentTimestamp(),
													 milliseconds),
						 CANCEL_AGAIN_MILLISECONDS);
}

/*
 * A change makes the listing useless, but the change also wakes the task.  A
 * role that was dropped breaks the subscription.
 */
static int64
delay_of(const Subscription *now, const Subscription *listed, int lane)
{
	int64 retry;

	if (now == NULL ||
		!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(now->role)))
		return NEVER;
	if (now->revision != listed->revision ||
		subscription_is_changed_elsewhere(now->id))
		return LOCKED_MILLISECONDS;
	retry = lane_retry_delay(&now->lanes[lane]);
	return Max(retry, pause_delay(now));
}

bool
delivery_begin(Delivery *delivery, const SubscriptionWork *work)
{
	const Subscription *now = subscription_read(work->listed->id,
												ROW_UNLOCKED);

	delivery->delay = delay_of(now, work->listed, delivery->lane);
	if (delivery->delay > 0)
		return false;
	delivery->subscription = now;
	session_become_requester(now->role);
	session_attribute_to(now->creator);
	kept_settings_apply(now->settings);
	return true;
}

typedef struct GatherCall
{
	const Delivery *delivery;
	SubscriptionWork *work;
	Batch batch;
} GatherCall;

/*
 * Dead letters come first.  But they wait while a limit is about to end a
 * failure in the stream, whose attempts would otherwise start afresh.
 */
static bool
may_redrive(const LaneState *lane)
{
	return lane->failures == 0 || lane->is_stuck || lane->is_redriving;
}

/* The worker may serve others, so it hardly waits for a lock. */
static void
gather(void *context)
{
	GatherCall *call = context;
	const Subscription *subscription = call->delivery->subscription;
	const Subscription *listed = call->work->listed;
	int lane = call->delivery->lane;
	const Stream *stream = stream_find(subscription->stream_id);

	config_set_local("lock_timeout", GATHER_LOCK_TIMEOUT);
	call->batch.through = lane_position(subscription, lane);
	if (listed->has_redrives && may_redrive(&subscription->lanes[lane]))
		dead_letters_gather(subscription, lane_buckets(subscription, lane),
							&call->batch);
	if (call->batch.count == 0 && stream != NULL &&
		!subscription->lost_policies && listed->broken_because == NULL)
		gather_batch(subscription, lane, stream, &call->work->tallies[lane],
					 &call->batch);
}

/*
 * A function may run for minutes, and DDL that waited for our lock on the
 * table would hold up all its users.  A rollback releases the lock.  Returns
 * false if the table, or one that its policies read, is locked.
 */
static bool
gather_and_unlock(Delivery *delivery, SubscriptionWork *work)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	GatherCall call = {delivery, work,
					   batch_new(gather_limit(delivery->subscription,
											  delivery->lane))};
	ErrorData *error;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	error = catch_error(gather, &call);
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
	if (error == NULL)
		delivery->batch = call.batch;
	else if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
		ReThrowError(error);
	return error == NULL;
}

static void
store_outcome(void *context)
{
	Delivery *delivery = context;
	Subscription *now = subscription_read(delivery->subscription->id,
										  ROW_LOCKED_IF_FREE);

	delivery->delay = now != NULL ? 0 : LOCKED_MILLISECONDS;
	if (now != NULL)
		(void) outcome_apply(&delivery->outcome, &delivery->batch,
							 delivery->lane, delivery->subscription, now);
}

/* If a crash loses this progress, the same records are passed over again. */
static void
pass_over(Delivery *delivery)
{
	config_set_local("synchronous_commit", "off");
	delivery->outcome = (DeliveryOutcome){OUTCOME_ACCEPTED};
	store_outcome(delivery);
}

bool
delivery_gather(Delivery *delivery, SubscriptionWork *work)
{
	const Subscription *subscription = delivery->subscription;
	const WindowTally *tally = &work->tallies[delivery->lane];
	int64 position = lane_position(subscription, delivery->lane);

	if (!gather_and_unlock(delivery, work))
		delivery_hold_back(delivery, work, LOCKED_MILLISECONDS);
	else if (delivery->batch.count > 0)
		return true;
	else if (delivery->batch.through > position ||
			 subscription->lanes[delivery->lane].failures > 0)
		pass_over(delivery);
	else
		delivery->delay = tally_delay(tally, subscription, delivery->lane,
									  work->listed->last_ordinal);
	return false;
}

static void
store_in_time(void *delivery)
{
	delivery_limit_time(setting_subscription_timeout);
	store_outcome(delivery);
}

bool
delivery_conclude(Delivery *delivery, Work *work)
{
	const ErrorData *error = session_run(store_in_time, delivery);

	if (error != NULL)
	{
		task_fail(work, error);
		delivery->delay = UNSTORED_MILLISECONDS;
	}
	return delivery->delay == 0;
}
