/* The steps of a delivery, which are alike for every kind of subscriber. */
#include "postgres.h"

#include "access/xact.h"
#include "storage/lmgr.h"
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
	int64 window = tally_delay(&work->tallies[lane], listed, lane,
							   listed->last_ordinal);

	if (window != NEVER && !listed->has_redrives)
		delay = Max(delay, window);
	return Max(delay, pause_delay(listed));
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

/* Returns false if the table is locked. */
static bool
gather(Delivery *delivery, SubscriptionWork *work, Batch *batch)
{
	const Subscription *subscription = delivery->subscription;
	BucketSet buckets = lane_buckets(subscription, delivery->lane);
	const Stream *stream = stream_find(subscription->stream_id);

	batch->through = position_of(subscription, buckets);
	if (work->listed->has_redrives)
		dead_letters_gather(subscription, buckets, batch);
	if (batch->count > 0 || stream == NULL || subscription->lost_policies ||
		work->listed->broken_because != NULL)
		return true;
	if (OidIsValid(stream->relid) &&
		!ConditionalLockRelationOid(stream->relid, AccessShareLock))
		return false;
	gather_batch(subscription, delivery->lane, stream,
				 &work->tallies[delivery->lane], batch);
	return true;
}

/*
 * A function may run for minutes, and DDL that waited for our lock on the
 * table would hold up all its users.  A rollback releases the lock.
 */
static bool
gather_and_unlock(Delivery *delivery, SubscriptionWork *work)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	Batch batch = batch_new(
		gather_limit(delivery->subscription, delivery->lane));
	bool is_gathered;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	is_gathered = gather(delivery, work, &batch);
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
	delivery->batch = batch;
	return is_gathered;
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
	delivery->outcome = (Outcome){OUTCOME_ACCEPTED};
	store_outcome(delivery);
}

bool
delivery_gather(Delivery *delivery, SubscriptionWork *work)
{
	const Subscription *subscription = delivery->subscription;
	const Tally *tally = &work->tallies[delivery->lane];
	int64 position = position_of(subscription,
								 lane_buckets(subscription, delivery->lane));

	if (!gather_and_unlock(delivery, work))
		delivery->delay = LOCKED_MILLISECONDS;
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
