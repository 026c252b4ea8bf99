/*
 * The task that delivers records to URLs and Lambda functions.
 *
 * All its requests overlap, and no transaction is open while they wait.  It is
 * the only process that sends them, so its own list of those under way is
 * enough to keep two batches of one item from being sent at once.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/task/session.h"
#include "core/util/monotonic.h"
#include "features/remote/credentials.h"
#include "features/subscription/delivery.h"
#include "features/subscription/feature.h"
#include "features/subscription/lambda.h"
#include "features/subscription/webhook.h"

/* The key of the work that waits for replies.  No subscription has this id. */
#define REPLIES_KEY "replies"

/* libcurl cannot wait on a latch, so this is how late a wake-up is seen. */
#define POLL_MILLISECONDS 10
#define LONGEST_WAIT_MILLISECONDS 250
#define CREDENTIALS_MILLISECONDS 20

/* A subscription starts no further lane in a round after this long. */
#define TURN_MILLISECONDS 20

/* See attended_time(). */
#define LONGEST_COUNTED_GAP 50

/* Past either of these, a subscription gets only one request at a time. */
#define MAX_SHARED_REQUESTS 256
#define MAX_SHARED_BYTES (256 * 1024 * 1024)

/* A batch that has been sent.  It lives in its own memory context. */
typedef struct SentBatch
{
	MemoryContext memory;
	Delivery delivery;
	SubscriptionWork *work; /* only while it is being sent */
	RemoteRequest *invocation;
	Outbound *outbound; /* NULL once the outcome is known */
	int64 deadline;		/* by attended_time() */
	int64 store_at;		/* when to try again to store that */
	bool is_listed;		/* its subscription still awaits the outcome */
} SentBatch;

static List *under_way;

/* When a lane next needs a look in this round, by monotonic_now(). */
static int64 next_look;

/*
 * Requests advance only while we poll.  So their timeouts go by a clock that
 * hardly counts the time that we spend on other work, or one subscription's
 * slow policy could make dead letters of another's records.
 */
static int64
attended_time(void)
{
	static int64 attended;
	static int64 read_at;
	int64 now = monotonic_now();

	attended += Min(now - read_at, LONGEST_COUNTED_GAP);
	read_at = now;
	return attended;
}

/*
 * A role's stateful policy code would otherwise replace the process, and cut
 * short the requests that need longer than wind_down() waits.
 */
static void
list_replies(void)
{
	Work *work = task_work(REPLIES_KEY, NULL);
	ListCell *cell;

	work->due = 0;
	work->needs_this_process = false;
	foreach(cell, under_way)
	{
		const SentBatch *sent = lfirst(cell);

		work->needs_this_process |= delivery_timeout(
										sent->delivery.subscription) >
									setting_subscription_timeout;
	}
}

static bool
same_text(const char *a, const char *b)
{
	return a != NULL && b != NULL ? strcmp(a, b) == 0 : a == b;
}

/* A subscription that was moved or made again has another id. */
static bool
is_namesake(const Subscription *a, const Subscription *b)
{
	return a->role == b->role && strcmp(a->name, b->name) == 0 &&
		   strcmp(a->table_name, b->table_name) == 0;
}

static bool
same_receiver(const BatchReceiver *a, const BatchReceiver *b)
{
	return same_text(a->url, b->url) && same_text(a->lambda, b->lambda) &&
		   same_text(a->server, b->server);
}

static bool
is_crowded(void)
{
	int64 bytes = 0;
	ListCell *cell;

	foreach(cell, under_way)
		bytes += ((const SentBatch *) lfirst(cell))->delivery.batch.bytes;
	return list_length(under_way) >= MAX_SHARED_REQUESTS ||
		   bytes >= MAX_SHARED_BYTES;
}

static bool
may_send(const Subscription *subscription, int lane)
{
	BucketSet busy = 0;
	ListCell *cell;

	foreach(cell, under_way)
	{
		const Delivery *sent = &((const SentBatch *) lfirst(cell))->delivery;

		if (is_namesake(sent->subscription, subscription) &&
			same_receiver(&sent->subscription->receiver,
						  &subscription->receiver))
			busy |= lane_buckets(sent->subscription, sent->lane);
	}
	return busy == 0 ||
		   (!(busy & lane_buckets(subscription, lane)) && !is_crowded());
}

/*
 * The records come before the credentials, since max_record_age must end their
 * failures too.  So a wait for STS gathers the batch again, and pauses enough
 * to leave most of the time to other subscriptions.
 */
static void
send_batch(void *context)
{
	SentBatch *sent = context;
	Delivery *delivery = &sent->delivery;
	const Subscription *subscription;
	const Remote *remote;
	int64 start = monotonic_now();

	delivery_limit_time(setting_subscription_timeout);
	if (!delivery_begin(delivery, sent->work) ||
		!delivery_gather(delivery, sent->work))
		return;
	subscription = delivery->subscription;
	if (subscription->receiver.url != NULL)
	{
		sent->outbound = webhook_post(subscription,
									  batch_event(&delivery->batch));
		return;
	}

	remote = remote_open(subscription->receiver.server);
	if (!credentials_are_ready(remote))
	{
		delivery_hold_back(delivery, sent->work,
						   CREDENTIALS_MILLISECONDS +
							   4 * (monotonic_now() - start));
		return;
	}
	sent->invocation = lambda_request(remote, subscription->receiver.lambda,
									  batch_event(&delivery->batch));
	sent->outbound = remote_request_send(sent->invocation);
}

/* Returns the milliseconds until the lane needs another look. */
static int64
try_lane(Work *work, int lane)
{
	SubscriptionWork *state = work->state;
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo delivery",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	SentBatch *sent = palloc(sizeof(SentBatch));
	const ErrorData *error;
	int64 delay = NEVER;

	*sent =
		(SentBatch){memory, {state->listed, lane}, state, .is_listed = true};
	error = session_run(send_batch, sent);
	if (error != NULL)
	{
		sent->delivery.outcome = outcome_failure(OUTCOME_UNREACHED,
												 error->message);
		(void) delivery_conclude(&sent->delivery, work);
	}

	MemoryContextSwitchTo(TopMemoryContext);
	if (error == NULL && sent->outbound != NULL)
	{
		sent->deadline = attended_time() +
						 delivery_timeout(sent->delivery.subscription);
		under_way = lappend(under_way, sent);
		list_replies();
		outbound_poll(0);
	}
	else
	{
		delay = sent->delivery.delay;
		MemoryContextDelete(memory);
	}
	MemoryContextSwitchTo(outer);
	return delay;
}

static int64
run_lanes(Work *work)
{
	const SubscriptionWork *state = work->state;
	List *lanes = lanes_in_order(state->listed);
	int64 turn_ends = monotonic_now() + TURN_MILLISECONDS;
	bool has_time = true;
	int64 next = NEVER;
	ListCell *cell;

	delivery_report(work);
	foreach(cell, lanes)
	{
		int lane = lfirst_int(cell);
		int64 delay = may_send(state->listed, lane) ?
						  delivery_delay(state, lane) :
						  NEVER;

		if (delay == 0 && has_time)
		{
			delay = try_lane(work, lane);
			has_time = monotonic_now() < turn_ends;
		}
		next = Min(next, delay);
	}
	if (next < monotonic_until(next_look))
		next_look = monotonic_now() + next;
	return next;
}

static void
take_reply(SentBatch *sent)
{
	Delivery *delivery = &sent->delivery;
	OutboundReply reply = outbound_finish(sent->outbound);

	sent->outbound = NULL;
	delivery->outcome =
		sent->invocation != NULL ?
			lambda_outcome(sent->invocation, &reply, &delivery->batch) :
			webhook_outcome(delivery->subscription->receiver.url, &reply,
							&delivery->batch);
}

/* An outcome that cannot be stored is kept, so that nothing is sent twice. */
static bool
try_to_conclude(SentBatch *sent)
{
	MemoryContext outer;
	bool is_over;

	if (sent->outbound != NULL && attended_time() >= sent->deadline)
		outbound_time_out(sent->outbound);
	if (sent->outbound ? !outbound_is_done(sent->outbound) :
						 sent->store_at > monotonic_now())
		return false;
	outer = MemoryContextSwitchTo(sent->memory);
	if (sent->outbound != NULL)
		take_reply(sent);
	MemoryContextSwitchTo(outer);
	is_over = delivery_conclude(&sent->delivery, task_work(REPLIES_KEY, NULL));
	sent->store_at = monotonic_now() + sent->delivery.delay;
	return is_over || !sent->is_listed;
}

/* Returns whether any delivery has ended. */
static bool
take_replies(int milliseconds)
{
	bool any = false;
	ListCell *cell;

	outbound_poll(milliseconds);
	foreach(cell, under_way)
	{
		SentBatch *sent = lfirst(cell);

		if (!try_to_conclude(sent))
			continue;
		under_way = foreach_delete_current(under_way, cell);
		MemoryContextDelete(sent->memory);
		any = true;
	}
	if (any)
		task_wake(&subscription_request_task);
	return any;
}

/*
 * Each return to the scheduler lists the subscriptions again, so this waits
 * until there is something to do.
 */
static int64
await_replies(Work *work)
{
	while (
		under_way != NIL &&
		!take_replies(monotonic_now() < next_look ? POLL_MILLISECONDS : 0) &&
		!task_is_woken_again() && monotonic_now() < next_look)
		;
	work->restart_cost = under_way != NIL ? setting_subscription_timeout : 0;
	return under_way != NIL ? 0 : NEVER;
}

/*
 * A batch that takes longer than this is sent again by the next worker, since
 * indexes and streams may be waiting for the process.
 */
static void
wind_down(void)
{
	int64 until = monotonic_now() + setting_subscription_timeout;
	ListCell *cell;

	while (under_way != NIL && monotonic_now() < until)
		(void) take_replies(POLL_MILLISECONDS);
	foreach(cell, under_way)
	{
		SentBatch *sent = lfirst(cell);

		if (sent->outbound != NULL)
			sent->delivery.outcome = outcome_failure(OUTCOME_UNREACHED,
													 GAVE_WAY_MESSAGE);
		(void) delivery_conclude(&sent->delivery,
								 task_work(REPLIES_KEY, NULL));
		MemoryContextDelete(sent->memory);
		task_wake(&subscription_request_task);
	}
	under_way = NIL;
}

/*
 * Sets is_listed, and returns whether to wait for the reply.  A receiver that
 * has been replaced must not hold up the new one.  Otherwise we wait even if
 * nobody needs the outcome, since the receiver is still busy with the batch.
 */
static bool
is_worth_awaiting(SentBatch *sent, const List *pending)
{
	const Subscription *then = sent->delivery.subscription;
	const ListCell *cell;

	foreach(cell, pending)
	{
		const Subscription *now = lfirst(cell);

		sent->is_listed = strcmp(now->id, then->id) == 0;
		if (sent->is_listed)
			return same_receiver(&now->receiver, &then->receiver);
	}
	sent->is_listed = false;
	return !is_crowded();
}

static void
list_subscriptions(void)
{
	List *pending;
	ListCell *cell;

	delivery_limit_time(setting_subscription_timeout);
	pending = subscriptions_pending(RECEIVER_REMOTE);
	foreach(cell, pending)
		delivery_list(lfirst(cell));
	foreach(cell, under_way)
	{
		SentBatch *sent = lfirst(cell);

		if (is_worth_awaiting(sent, pending))
			continue;
		under_way = foreach_delete_current(under_way, cell);
		MemoryContextDelete(sent->memory);
	}
	if (under_way != NIL)
		list_replies();
	next_look = monotonic_now() + LONGEST_WAIT_MILLISECONDS;
}

static int64
run(Work *work)
{
	return strcmp(work->key, REPLIES_KEY) == 0 ? await_replies(work) :
												 run_lanes(work);
}

static bool
has_work(void)
{
	return subscriptions_are_pending(RECEIVER_REMOTE);
}

/* A failover that loses a position only has its records sent again. */
const Task subscription_request_task = {
	.name = "subscription requests",
	.action = "deliver records to subscription",
	.worker = TASK_KEEPS_WORKER,
	.settings = TASK_SETTINGS("synchronous_commit", "local"),
	.retries_itself = true,
	.state_size = sizeof(SubscriptionWork),
	.list = list_subscriptions,
	.run = run,
	.has_work = has_work,
	.wind_down = wind_down,
};
