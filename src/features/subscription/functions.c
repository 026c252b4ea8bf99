/* The SQL functions that make and change subscriptions. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/request/arguments.h"
#include "core/task/kept_settings.h"
#include "core/util/exception.h"
#include "core/util/lock.h"
#include "features/audit/calls.h"
#include "features/stream/access.h"
#include "features/subscription/delivery.h"
#include "features/subscription/function_workers.h"
#include "features/subscription/options.h"
#include "features/subscription/reference.h"
#include "features/subscription/start.h"
#include "features/subscription/subscriber.h"

#define NAME_MAX_BYTES 255

PG_FUNCTION_INFO_V1(dynamo_subscribe);
PG_FUNCTION_INFO_V1(dynamo_alter_subscription);
PG_FUNCTION_INFO_V1(dynamo_unsubscribe);
PG_FUNCTION_INFO_V1(dynamo_resume_subscription);

/* Has the worker look at the subscription, and logs the call. */
static void
announce(const char *function, const Subscription *subscription)
{
	delivery_wake(subscription);
	audit_function(function, subscription->table_name, "subscription",
				   subscription->name, NULL);
}

static void
hide_statement(void *unused)
{
	errhidestmt(true);
}

/* An error would put the statement in the log, with its URL and headers. */
static void
run_with_secrets(void (*body)(FunctionCallInfo fcinfo),
				 FunctionCallInfo fcinfo)
{
	ErrorContextCallback on_error = {error_context_stack, hide_statement};

	if (!PG_ARGISNULL(OPTION_URL) || !PG_ARGISNULL(OPTION_HEADERS))
		error_context_stack = &on_error;
	body(fcinfo);
	error_context_stack = on_error.previous;
}

static void
subscribe(FunctionCallInfo fcinfo)
{
	const Table *table =
		catalog_open(str_from_cstring(required_cstring(fcinfo, 0)),
					 AccessShareLock);
	Principals principals = lockout_new_principals(GetUserId());
	Subscription subscription = {
		.table_name = table->name,
		.name = required_cstring(fcinfo, 1),
		.role = GetUserId(),
		.options = default_delivery_options,
	};
	const char *position = required_cstring(fcinfo, OPTION_STARTING_POSITION);
	const Stream *stream;

	PreventCommandIfReadOnly("dynamo_subscribe()");
	if (subscription.name[0] == '\0' ||
		strlen(subscription.name) > NAME_MAX_BYTES)
		validation_error("name must have 1 to %d bytes", NAME_MAX_BYTES);
	options_read(fcinfo, &subscription.options);
	subscription.settings = kept_settings_capture(table->relid);
	(void) options_read_receiver(fcinfo, &subscription);

	/* Find the stream before any write, which could keep it from starting. */
	stream = start_stream_of(table);
	access_check(stream, "GetRecords");
	options_warn_of_images(fcinfo, stream);
	if (!subscription_insert(&subscription, &principals))
		exception_raise(EXC_RESOURCE_IN_USE,
						"Table %s already has a subscription named %s",
						table->name, subscription.name);
	subscription_store_receiver(&subscription, &principals);
	subscription_store_options(&subscription);
	subscription_move(&subscription,
					  start_at(&subscription, table, stream, position));
	announce("dynamo_subscribe", &subscription);
}

Datum
dynamo_subscribe(PG_FUNCTION_ARGS)
{
	run_with_secrets(subscribe, fcinfo);
	PG_RETURN_VOID();
}

static void
store_receiver(const Subscription *subscription)
{
	Principals principals = lockout_new_principals(subscription->role);

	function_workers_cancel(subscription);
	subscription_store_receiver(subscription, &principals);
}

/*
 * Whoever changes a subscription, it keeps its stored settings, since the
 * caller may be serving another tenant.
 */
static void
alter(FunctionCallInfo fcinfo)
{
	Reference reference = reference_read(fcinfo);
	const Table *table;
	Subscription *subscription = reference_open_to_change(&reference, false,
														  &table);
	const char *headers = subscription->receiver.headers;

	/* The present task may have to let go of it. */
	delivery_wake(subscription);
	options_reset(fcinfo, subscription);
	options_read(fcinfo, &subscription->options);
	options_warn_of_images(fcinfo, stream_find(subscription->stream_id));
	if (!PG_ARGISNULL(OPTION_PAUSED))
		subscription->options.paused = PG_GETARG_BOOL(OPTION_PAUSED);
	if (options_read_receiver(fcinfo, subscription) ||
		subscription->receiver.headers != headers)
		store_receiver(subscription);
	subscription_store_options(subscription);
	subscription_retry_now(subscription);
	announce("dynamo_alter_subscription", subscription);
}

Datum
dynamo_alter_subscription(PG_FUNCTION_ARGS)
{
	run_with_secrets(alter, fcinfo);
	PG_RETURN_VOID();
}

Datum
dynamo_unsubscribe(PG_FUNCTION_ARGS)
{
	Reference reference = reference_read(fcinfo);
	const Table *table;
	Subscription *subscription = reference_open_to_change(&reference, true,
														  &table);

	function_workers_cancel(subscription);
	subscription_delete(subscription);
	announce("dynamo_unsubscribe", subscription);
	PG_RETURN_VOID();
}

/*
 * A deleted table's subscription never moves on to a table of the same name.
 */
static const Stream *
stream_to_resume(const Subscription *subscription, const Table *table)
{
	const Stream *stream;

	if (!subscription->table_is_deleted && table != NULL)
		return start_stream_of(table);
	stream = stream_find(subscription->stream_id);
	if (stream == NULL || subscription->ended)
		validation_error("Subscription %s has no more records to get, since "
						 "table %s was deleted",
						 subscription->name, subscription->table_name);
	return stream;
}

static bool
has_had_all_changes(const Subscription *subscription)
{
	return subscription->snapshot_left == 0 &&
		   subscription->checkpoint >=
			   start_last_change(subscription->stream_id);
}

/*
 * A stream that was disabled ends a moment later.  But one that this
 * transaction has disabled may yet get the transaction's own changes.
 */
static bool
has_ended(const Subscription *subscription, const Table *table)
{
	const Stream *stream = stream_find(subscription->stream_id);

	if (subscription->ended || subscription->table_is_deleted)
		return subscription->ended;
	return stream != NULL && stream->state != STREAM_OPEN && table != NULL &&
		   !relation_lock_is_held(table->relid, AccessExclusiveLock) &&
		   has_had_all_changes(subscription);
}

/*
 * A restored subscription has no stream.  If the restore replaced its table,
 * the old table's changes must not reach the subscriber after the new one's.
 */
static void
require_predecessor_done(const Subscription *subscription)
{
	List *named = subscription->stream_id == 0 ?
					  subscriptions_named(subscription->table_name,
										  subscription->name) :
					  NIL;
	ListCell *cell;

	foreach(cell, named)
	{
		const Subscription *old = lfirst(cell);

		if (old->table_is_deleted && old->role == subscription->role &&
			old->broken_because == NULL && !has_had_all_changes(old))
			exception_raise(EXC_RESOURCE_IN_USE,
							"Subscription %s has yet to get the last records "
							"of the table that was replaced. Wait for them, "
							"or give them up, by passing that stream as the "
							"table to dynamo_wait_for_subscription or "
							"dynamo_unsubscribe: %s",
							old->name,
							stream_arn(stream_find(old->stream_id)));
	}
}

Datum
dynamo_resume_subscription(PG_FUNCTION_ARGS)
{
	Reference reference = reference_read(fcinfo);
	const Table *table;
	Subscription *subscription = reference_open_to_change(&reference, false,
														  &table);
	const char *position = cstring_argument(fcinfo, 2);
	const char *new_id = NULL;

	require_predecessor_done(subscription);

	/* Find the stream before any write, which could keep it from starting. */
	if (position != NULL || subscription->broken_because != NULL ||
		has_ended(subscription, table))
		new_id = start_at(subscription,
						  subscription->table_is_deleted ? NULL : table,
						  stream_to_resume(subscription, table),
						  position ? position : "TRIM_HORIZON");
	if (!PG_ARGISNULL(3))
	{
		if (subscription->receiver.function == NULL)
			validation_error("Subscription %s has a %s, not a function",
							 subscription->name,
							 subscription->receiver.url ? "URL" : "lambda");
		subscriber_choose(&subscription->receiver, PG_GETARG_OID(3));
		store_receiver(subscription);
	}
	if (new_id != NULL)
	{
		function_workers_cancel(subscription);
		subscription_move(subscription, new_id);
	}

	/* Whoever mends all broken subscriptions does not mean to end pauses. */
	if (new_id == NULL || position != NULL)
		subscription->options.paused = false;
	subscription_store_options(subscription);
	subscription_retry_now(subscription);
	announce("dynamo_resume_subscription", subscription);
	PG_RETURN_VOID();
}
