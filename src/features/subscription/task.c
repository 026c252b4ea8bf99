/*
 * The tasks that deliver stream records to subscribers.
 *
 * A function runs in the transaction that moves its checkpoint.  A URL's
 * checkpoint moves after its reply, and no transaction is open meanwhile.
 *
 * HTTP requests overlap, but functions run one at a time.  So the quick task,
 * subscription_task, gives a function only QUICK_MILLISECONDS.  If that is not
 * enough, the batch is undone and the subscription passes to the slow task,
 * until it is quick again.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "core/net/outbound.h"
#include "core/task/kept_settings.h"
#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/task/session.h"
#include "core/util/monotonic.h"
#include "features/subscription/event.h"
#include "features/subscription/feature.h"
#include "features/subscription/subscriber.h"
#include "features/subscription/webhook.h"

#define QUICK_MILLISECONDS 250

/* How soon to come back to a table or a subscription that is locked. */
#define LOCKED_MILLISECONDS 100

/* Nothing wakes us when a lockout is lifted, perhaps from another database. */
#define PAUSED_MILLISECONDS 1000

#define RETRY_BACKOFF ((Backoff){100, 60000})
#define MAX_HALVINGS 10

/* The key of the work that waits for replies.  No subscription has this id. */
#define REPLIES_KEY "replies"
#define POLL_MILLISECONDS 10
#define MAX_POLLS 5

/* One batch for one subscriber.  It lives in its own memory context. */
typedef struct Delivery
{
	MemoryContext memory;
	bool in_slow_worker;
	Subscription subscription; /* with the checkpoint after the batch */
	bool held_back;			   /* by a lock */
	int64 after;			   /* the checkpoint before the batch */
	Outbound *request;
	OutboundReply reply;

	/* The batch failed, but its records up to the checkpoint were accepted. */
	bool partly_accepted;

	const char *error;
	bool was_too_slow; /* it took longer than the quick task allows */
} Delivery;

static List *under_way; /* Deliveries that await a reply */

/*
 * Runs work in a transaction with a timeout.  The timer repeats, in case a
 * function traps the first cancellation.
 */
static ErrorData *
run_within(int milliseconds, void (*work)(void *context), void *context)
{
	enable_timeout_every(STATEMENT_TIMEOUT,
						 TimestampTzPlusMilliseconds(GetCurrentTimestamp(),
													 milliseconds),
						 QUICK_MILLISECONDS);
	return session_run(work, context);
}

static void
call_function(Subscription *subscription, const Json *event)
{
	int64 start = monotonic_now();

	subscriber_call(subscription, event);
	if (monotonic_now() - start < QUICK_MILLISECONDS / 2)
		subscription->slow = false;
}

/*
 * Locks the table and then the subscription, in the same order as DeleteTable.
 * Returns NULL if either is unavailable.
 */
static Subscription *
try_lock(const Subscription *listed, const Stream *stream)
{
	if (stream == NULL ||
		(OidIsValid(stream->relid) &&
		 !ConditionalLockRelationOid(stream->relid, AccessShareLock)))
		return NULL;
	return subscription_try_lock(listed->id);
}

static void
deliver(void *context)
{
	Delivery *delivery = context;
	Subscription *subscription = &delivery->subscription;
	StreamReader reader = {stream_find(subscription->stream_id)};
	const Subscription *locked = try_lock(subscription, reader.stream);
	const Json *event;

	delivery->held_back = locked == NULL || locked->broken_because != NULL ||
						  locked->paused_because != NULL;
	if (delivery->held_back)
		return;
	*subscription = *locked;
	session_become_requester(subscription->role);
	session_attribute_to(subscription->creator);
	kept_settings_apply(subscription->settings);

	/*
	 * Each failure halves the batch, which gets past a batch that is too
	 * large, and delivers the records before a bad one.
	 */
	reader.after = delivery->after = subscription->checkpoint;
	event = event_read(&reader,
					   Max(1, subscription->batch_size >>
								  Min(subscription->failures, MAX_HALVINGS)));
	subscription->checkpoint = reader.after;

	if (event != NULL && subscription->url != NULL)
	{
		delivery->request = webhook_post(subscription, event);
		return;
	}
	if (event != NULL)
		call_function(subscription, event);
	subscription_advance(subscription);
}

static void
record_outcome(void *context)
{
	Delivery *delivery = context;
	const Subscription *subscription = &delivery->subscription;

	delivery->held_back = subscription_try_lock(subscription->id) == NULL;
	if (delivery->held_back)
		return;
	if (delivery->partly_accepted)
		subscription_advance(subscription);
	if (delivery->was_too_slow)
		subscription_set_slow(subscription);
	else if (delivery->error != NULL)
		subscription_fail(subscription, delivery->error,
						  backoff_pause(RETRY_BACKOFF,
										subscription->failures));
	else
		subscription_advance(subscription);
}

/*
 * A subscription's errors can quote what only its role may read, so this is
 * not table work, whose errors the table's readers see.
 */
static Work *
work_of(const Subscription *subscription)
{
	Work *work = task_work(subscription->id,
						   psprintf("%s of %s", subscription->name,
									subscription->table_name));

	/* Only a delivery that is accepted clears the error. */
	work->keeps_error = true;
	return work;
}

static void
report_outcome(const Delivery *delivery)
{
	Work *work = work_of(&delivery->subscription);

	if (delivery->error == NULL)
		task_succeed(work);
	else if (!delivery->was_too_slow)
		task_fail(work, &(ErrorData){.message = (char *) delivery->error,
									 .sqlerrcode =
										 ERRCODE_EXTERNAL_ROUTINE_EXCEPTION});
}

/*
 * Records the delivery's outcome.  An error also goes in the subscription's
 * row, which decides when the batch is retried.  If the outcome cannot be
 * stored, the batch is simply tried again.
 */
static void
conclude(Delivery *delivery)
{
	const ErrorData *error = run_within(setting_subscription_timeout,
										record_outcome, delivery);

	report_outcome(delivery);
	if (error != NULL)
	{
		task_fail(work_of(&delivery->subscription), error);
		delivery->held_back = true;
	}
}

static void
attempt(Delivery *delivery)
{
	bool has_full_time = delivery->in_slow_worker ||
						 delivery->subscription.url != NULL;
	int limit = has_full_time ? setting_subscription_timeout :
								QUICK_MILLISECONDS;
	int64 start = monotonic_now();
	const ErrorData *error = run_within(limit, deliver, delivery);
	bool timed_out;

	if (error == NULL)
	{
		if (delivery->request == NULL && !delivery->held_back)
			report_outcome(delivery);
		return;
	}
	delivery->request = NULL;
	timed_out = error->sqlerrcode == ERRCODE_QUERY_CANCELED &&
				monotonic_now() - start >= limit;
	delivery->was_too_slow = timed_out && !has_full_time;
	delivery->error = timed_out ? "the batch took longer than "
								  "dynamo.subscription_timeout" :
								  error->message;
	conclude(delivery);
}

/* Returns the milliseconds until the subscription should be checked again. */
static int64
start_delivery(const Subscription *listed, bool in_slow_worker)
{
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo delivery",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	Delivery *delivery = palloc(sizeof(Delivery));
	int64 pause;

	*delivery = (Delivery){memory, in_slow_worker, *listed};
	attempt(delivery);
	pause = delivery->held_back ? LOCKED_MILLISECONDS : 0;
	if (in_slow_worker && !delivery->subscription.slow)
		task_wake(&subscription_task);

	MemoryContextSwitchTo(TopMemoryContext);
	if (delivery->request != NULL)
	{
		under_way = lappend(under_way, delivery);
		task_work(REPLIES_KEY, NULL)->due = 0;
	}
	else
		MemoryContextDelete(memory);
	MemoryContextSwitchTo(outer);
	return pause;
}

static bool
is_under_way(const Subscription *subscription)
{
	ListCell *cell;

	foreach(cell, under_way)
	{
		const Delivery *delivery = lfirst(cell);

		if (strcmp(delivery->subscription.id, subscription->id) == 0)
			return true;
	}
	return false;
}

static void
check_reply(void *context)
{
	Delivery *delivery = context;
	Subscription *subscription = &delivery->subscription;
	int64 accepted;

	webhook_check_reply(subscription->url, &delivery->reply);
	accepted = event_last_accepted(delivery->reply.body.data,
								   subscription->stream_id, delivery->after,
								   subscription->checkpoint);
	if (accepted == subscription->checkpoint)
		return;
	delivery->error = EVENT_FAILURE_MESSAGE;
	delivery->partly_accepted = accepted > delivery->after;
	if (delivery->partly_accepted)
		subscription->failures = 0;
	subscription->checkpoint = accepted;
}

static void
take_reply(Delivery *delivery)
{
	MemoryContext outer = MemoryContextSwitchTo(delivery->memory);
	const ErrorData *error;

	delivery->reply = outbound_finish(delivery->request);
	error = session_run(check_reply, delivery);
	if (error != NULL)
		delivery->error = error->message;
	conclude(delivery);
	MemoryContextSwitchTo(outer);
}

/* Returns whether any reply came. */
static bool
take_replies(void)
{
	bool any = false;
	ListCell *cell;

	outbound_poll(POLL_MILLISECONDS);
	foreach(cell, under_way)
	{
		Delivery *delivery = lfirst(cell);

		if (!outbound_is_done(delivery->request))
			continue;
		take_reply(delivery);

		/* Only a new listing can say what the subscription needs next. */
		work_of(&delivery->subscription)->due = NEVER;
		under_way = foreach_delete_current(under_way, cell);
		MemoryContextDelete(delivery->memory);
		any = true;
	}
	if (any)
		task_wake(&subscription_task);
	return any;
}

/*
 * Each return to the scheduler lists the subscriptions again, so this polls
 * several times if nothing happens.
 */
static int64
await_replies(void)
{
	for (int polls = 0; polls < MAX_POLLS && under_way != NIL; polls++)
	{
		if (take_replies() || task_is_woken_again())
			break;
	}
	return under_way != NIL ? 0 : NEVER;
}

/*
 * The task waits for its replies before it gives up its worker.  Otherwise a
 * URL that takes longer than the task keeps a worker would never get through a
 * batch.
 */
static void
await_all_replies(void)
{
	while (under_way != NIL)
		(void) take_replies();
}

static void
list_subscriptions(void)
{
	bool in_slow_worker = task_is_running(&slow_subscription_task);
	ListCell *cell;

	enable_timeout_after(STATEMENT_TIMEOUT, setting_subscription_timeout);
	foreach(cell, subscriptions_pending())
	{
		Subscription *subscription = lfirst(cell);
		Work *work;

		/*
		 * The quick task lists slow subscriptions too, so that it can wake the
		 * slow task.
		 */
		if (in_slow_worker && !subscription->slow)
			continue;
		work = work_of(subscription);
		work->due = is_under_way(subscription) ?
						NEVER :
						monotonic_now() + Max(subscription->retry_in, 0);
		*(Subscription **) work->state = subscription;
	}
	if (under_way != NIL)
		task_work(REPLIES_KEY, NULL)->due = 0;
}

/* Most databases have no subscription, and are spared the larger query. */
static bool
has_work(void)
{
	return subscriptions_exist() && subscriptions_pending() != NIL;
}

static bool
has_slow_work(void)
{
	ListCell *cell;

	foreach(cell, subscriptions_exist() ? subscriptions_pending() : NIL)
	{
		if (((const Subscription *) lfirst(cell))->slow)
			return true;
	}
	return false;
}

static int64
run(Work *work)
{
	bool in_slow_worker = task_is_running(&slow_subscription_task);
	const Subscription *subscription = *(Subscription **) work->state;

	if (strcmp(work->key, REPLIES_KEY) == 0)
		return await_replies();

	if (subscription->paused_because != NULL)
		return PAUSED_MILLISECONDS;
	if (subscription->slow == in_slow_worker)
		return start_delivery(subscription, in_slow_worker);
	task_succeed(work);
	task_wake(&slow_subscription_task);
	return NEVER;
}

/*
 * Commits need not wait for standbys: a failover that loses a checkpoint also
 * loses the function's effects.
 */
static const char *const settings[] = {"synchronous_commit", "local", NULL};

const Task subscription_task = {
	.name = "subscriptions",
	.action = "deliver records to subscription",
	.worker = TASK_BORROWS_WORKER,
	.settings = settings,
	.retries_itself = true,
	.state_size = sizeof(Subscription *),
	.list = list_subscriptions,
	.run = run,
	.has_work = has_work,
	.wind_down = await_all_replies,
};

const Task slow_subscription_task = {
	.name = "slow subscriptions",
	.action = "deliver records to subscription",
	.worker = TASK_BORROWS_WORKER,
	.settings = settings,
	.retries_itself = true,
	.state_size = sizeof(Subscription *),
	.list = list_subscriptions,
	.run = run,
	.has_work = has_slow_work,
};
