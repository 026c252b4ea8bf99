/*
 * One batch for a subscriber's function.
 *
 * The function runs in the transaction that moves its lane's position, so its
 * effects happen exactly once.  Time limits work by cancelling it.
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
#include "core/task/session.h"
#include "core/task/shortage.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "features/subscription/feature.h"
#include "features/subscription/function_call.h"
#include "features/subscription/function_workers.h"
#include "features/subscription/subscriber.h"

/* The quick task allows this to gather a batch, and again to deliver it. */
#define QUICK_MILLISECONDS 250

/* How often a worker looks at the function that it is running. */
#define SAMPLE_MILLISECONDS 50

/* This is half of deadlock_timeout's default. */
#define CHANGE_LOCK_TIMEOUT "500ms"

typedef struct FunctionCall
{
	Delivery delivery;
	SubscriptionWork *work;
	bool is_quick; /* it runs in the quick task */
	const List *pending;
	Oid function;
	bool was_called;
	bool was_quick;
	bool is_in_function; /* an error now is the function's */
	bool is_time_limited_as_quick;
	int64 started;
	int64 deadline;
} FunctionCall;

/* See watch_call(). */
static int64 sample_until;
static int64 may_give_way_at;
static volatile sig_atomic_t gave_way;
static volatile sig_atomic_t was_blocked;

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
	if (!function_workers_take_lane(subscription, delivery->lane))
	{
		/* The lane's worker goes on with it, or the quick task calls one. */
		delivery->delay = call->is_quick ? LOCKED_MILLISECONDS : NEVER;
		return;
	}
	if (!delivery_begin(delivery, call->work) ||
		!delivery_gather(delivery, call->work))
		return;
	call->function = subscriber_find(delivery->subscription);
	function_workers_begin_call(subscription, call->is_quick, call->pending);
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

CallResult
function_call(Work *work, int lane, bool is_quick, const List *pending)
{
	SubscriptionWork *state = work->state;
	FunctionCall call = {{state->listed, lane}, state, is_quick, pending};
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
	return (CallResult){call.was_called, call.was_quick, call.delivery.delay};
}
