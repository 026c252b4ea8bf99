/*
 * The duties that deliver stream records to subscribers.
 *
 * A function runs in the transaction that moves its checkpoint.  A URL's
 * checkpoint moves after its reply, and no transaction is open meanwhile.
 *
 * Requests overlap, but functions run one at a time.  So the quick worker
 * gives a function only a moment.  If that is not enough, the batch is undone
 * and the subscription passes to the slow worker, until it is quick again.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "core/net/outbound.h"
#include "core/task/demand.h"
#include "core/task/kept_settings.h"
#include "core/task/lasting_error.h"
#include "core/task/session.h"
#include "core/util/background.h"
#include "core/util/monotonic.h"
#include "core/util/settings.h"
#include "features/subscription/event.h"
#include "features/subscription/subscriber.h"
#include "features/subscription/task.h"
#include "features/subscription/webhook.h"

#define QUICK_MILLISECONDS 250

/* How soon to come back to a table or a subscription that is locked. */
#define LOCKED_MILLISECONDS 100

/* Nothing wakes us when a lockout is lifted, perhaps from another database. */
#define PAUSED_MILLISECONDS 1000

#define FIRST_RETRY_MILLISECONDS 100
#define LAST_RETRY_MILLISECONDS 60000
#define MAX_DOUBLINGS 10

#define POLL_MILLISECONDS 10

/* One batch for one subscriber.  It lives in its own memory. */
typedef struct Delivery
{
	MemoryContext memory;
	bool in_slow_worker;
	Subscription subscription; /* with the checkpoint after the batch */
	bool held_back;			   /* by a lock */
	int64 after;			   /* the checkpoint before the batch */
	Outbound *request;
	OutboundReply reply;
	bool partly_accepted; /* up to the checkpoint, although it failed */
	const char *error;
	bool outran; /* the quick worker's time */
} Delivery;

static List *under_way; /* Deliveries that await a reply */

/* The timer repeats, in case a function traps the first cancellation. */
static ErrorData *
run_within(int milliseconds, void (*work)(void *context), void *context)
{
	enable_timeout_every(STATEMENT_TIMEOUT,
						 TimestampTzPlusMilliseconds(GetCurrentTimestamp(),
													 milliseconds),
						 QUICK_MILLISECONDS);
	return session_run(work, context);
}

static int
doublings(const Subscription *subscription)
{
	return Min(subscription->failures, MAX_DOUBLINGS);
}

static void
call_function(Subscription *subscription, const Json *event)
{
	int64 start = monotonic_now();

	subscriber_call(subscription, event);
	if (monotonic_now() - start < QUICK_MILLISECONDS / 2)
		subscription->slow = false;
}

/* The table comes first, as it does for whoever deletes it. */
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

	/* Halving gets past a batch that is too much, and up to a bad record. */
	reader.after = delivery->after = subscription->checkpoint;
	event = event_read(&reader, Max(1, subscription->batch_size >>
										   doublings(subscription)));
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
	if (delivery->outran)
		subscription_set_slow(subscription);
	else if (delivery->error != NULL)
		subscription_fail(subscription, delivery->error,
						  Min(FIRST_RETRY_MILLISECONDS
								  << doublings(subscription),
							  LAST_RETRY_MILLISECONDS));
	else
		subscription_advance(subscription);
}

/* If this fails, the batch is simply delivered again. */
static void
conclude(Delivery *delivery)
{
	const ErrorData *error = run_within(setting_subscription_timeout,
										record_outcome, delivery);

	if (error != NULL)
	{
		lasting_error_log(delivery->subscription.id, error);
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
		return;
	delivery->request = NULL;
	timed_out = error->sqlerrcode == ERRCODE_QUERY_CANCELED &&
				monotonic_now() - start >= limit;
	delivery->outran = timed_out && !has_full_time;
	delivery->error = timed_out ? "the batch took longer than "
								  "dynamo.subscription_timeout" :
								  error->message;
	conclude(delivery);
}

/* Returns when the subscription is next worth a look. */
static int64
take_turn(const Subscription *listed, bool in_slow_worker)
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
		demand_worker(WORKER_SUBSCRIPTIONS);

	MemoryContextSwitchTo(TopMemoryContext);
	if (delivery->request != NULL)
	{
		under_way = lappend(under_way, delivery);
		demand_worker(WORKER_SUBSCRIPTIONS); /* for the replies' duty */
	}
	else
		MemoryContextDelete(memory);
	MemoryContextSwitchTo(outer);
	return monotonic_now() + pause;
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
list_pending(void *pending)
{
	*(List **) pending = subscriptions_pending();
}

static int64
take_turns(bool in_slow_worker)
{
	int64 start;
	int64 next = NEVER;
	List *pending = NIL;
	const ErrorData *error;
	ListCell *cell;

	/* A checkpoint that a failover loses goes together with its effects. */
	background_set("synchronous_commit", "local");
	error = run_within(setting_subscription_timeout, list_pending, &pending);
	if (error != NULL)
	{
		lasting_error_log("subscriptions", error);
		return monotonic_now() + setting_subscription_timeout;
	}

	start = monotonic_now();
	foreach(cell, pending)
	{
		const Subscription *subscription = lfirst(cell);
		int64 due = start + subscription->retry_in;

		if (is_under_way(subscription))
			continue;
		if (subscription->paused_because != NULL)
		{
			if (subscription->slow || !in_slow_worker)
				next = Min(next, start + PAUSED_MILLISECONDS);
			continue;
		}
		if (subscription->slow != in_slow_worker && due <= start)
		{
			if (subscription->slow)
				demand_worker(WORKER_SLOW_SUBSCRIPTIONS);
			continue;
		}
		if (due <= start && monotonic_now() < start + QUICK_MILLISECONDS)
			due = take_turn(subscription, in_slow_worker);
		next = Min(next, due);
	}
	return next;
}

int64
subscriptions_duty(void)
{
	return take_turns(false);
}

int64
subscriptions_slow_duty(void)
{
	return take_turns(true);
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

int64
subscriptions_replies_duty(void)
{
	ListCell *cell;

	if (under_way == NIL)
		return NEVER;
	outbound_poll(POLL_MILLISECONDS);
	foreach(cell, under_way)
	{
		Delivery *delivery = lfirst(cell);

		if (!outbound_is_done(delivery->request))
			continue;
		take_reply(delivery);
		under_way = foreach_delete_current(under_way, cell);
		MemoryContextDelete(delivery->memory);
		demand_worker(WORKER_SUBSCRIPTIONS);
	}
	return under_way != NIL ? monotonic_now() : NEVER;
}

/* Otherwise a URL that is slower than the worker's turn would never finish. */
void
subscriptions_await_replies(void)
{
	while (under_way != NIL)
		(void) subscriptions_replies_duty();
}
