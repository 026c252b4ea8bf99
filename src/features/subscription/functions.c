/* The SQL functions for subscriptions. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/net/outbound.h"
#include "core/request/arguments.h"
#include "core/request/table_name.h"
#include "core/task/hold.h"
#include "core/task/kept_settings.h"
#include "core/task/schedule.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "features/audit/calls.h"
#include "features/stream/access.h"
#include "features/stream/log.h"
#include "features/stream/progress.h"
#include "features/stream/reader.h"
#include "features/stream/reopen.h"
#include "features/subscription/feature.h"
#include "features/subscription/subscriber.h"

#define NAME_MAX_BYTES 255
#define POLL_MILLISECONDS 5

PG_FUNCTION_INFO_V1(dynamo_subscribe);
PG_FUNCTION_INFO_V1(dynamo_unsubscribe);
PG_FUNCTION_INFO_V1(dynamo_resume_subscription);
PG_FUNCTION_INFO_V1(dynamo_wait_for_subscription);
PG_FUNCTION_INFO_V1(dynamo_stream_backlog);

/* What a call's first two arguments say. */
typedef struct Reference
{
	const char *table_name;
	const char *stream_label; /* NULL unless the table is given by a stream */
	const char *name;
} Reference;

/* Returns the ordinal of the last change that has committed so far. */
static int64
last_change(int64 stream_id)
{
	progress_require(stream_id);
	return log_last_ordinal(stream_id);
}

static const Stream *
open_stream_of(const Table *table)
{
	const Stream *stream = stream_latest_of(table->relid);

	return stream != NULL && stream->state == STREAM_OPEN ? stream : NULL;
}

/* After a restore or a break, the table's new stream may have yet to start. */
static const Stream *
present_stream(const Table *table)
{
	const Stream *stream = open_stream_of(table);

	if (stream == NULL && table->streamed)
	{
		reopen_await(unconstify(Table *, table));
		stream = open_stream_of(table);
	}
	if (stream == NULL)
		validation_error("Table %s has no stream enabled", table->name);
	return stream;
}

static void
set_position(Subscription *subscription, const Stream *stream,
			 const char *position)
{
	access_check(stream, "GetRecords");
	subscription->stream_id = stream->id;
	if (strcmp(position, "LATEST") == 0)
		subscription->checkpoint = last_change(stream->id);
	else if (strcmp(position, "TRIM_HORIZON") == 0)
		subscription->checkpoint = stream->trimmed;
	else
		validation_error("starting_position must be LATEST or TRIM_HORIZON");
}

static const char *
checked_url(const char *url)
{
	subscription_check_url(GetUserId());
	if (!outbound_url_is_valid(url))
		validation_error("url must start with http:// or https://, and hold "
						 "no user name or password");
	return url;
}

Datum
dynamo_subscribe(PG_FUNCTION_ARGS)
{
	const Table *table =
		catalog_open(str_from_cstring(required_cstring(fcinfo, 0)),
					 AccessShareLock);
	Principals principals = lockout_new_principals(GetUserId());
	Subscription subscription = {
		.table_name = table->name,
		.name = required_cstring(fcinfo, 1),
		.role = GetUserId(),
		.batch_size = DatumGetInt32(required_argument(fcinfo, 5)),
	};

	if (subscription.name[0] == '\0' ||
		strlen(subscription.name) > NAME_MAX_BYTES)
		validation_error("name must have 1 to %d bytes", NAME_MAX_BYTES);
	if (subscription.batch_size < 1 ||
		subscription.batch_size > PAGE_MAX_RECORDS)
		validation_error("batch_size must be from 1 to %d", PAGE_MAX_RECORDS);
	if (PG_ARGISNULL(2) == PG_ARGISNULL(3))
		validation_error("Give either a function or a url");
	if (PG_ARGISNULL(3))
		subscriber_choose(&subscription, PG_GETARG_OID(2));
	else
		subscription.url = checked_url(required_cstring(fcinfo, 3));

	subscription.settings = kept_settings_capture(table->relid);
	set_position(&subscription, present_stream(table),
				 required_cstring(fcinfo, 4));
	if (!subscription_insert(&subscription, &principals))
		exception_raise(EXC_RESOURCE_IN_USE,
						"Table %s already has a subscription named %s",
						table->name, subscription.name);
	task_wake_at_commit(&subscription_task);
	audit_function("dynamo_subscribe", table->name, "subscription",
				   subscription.name, NULL);
	PG_RETURN_VOID();
}

static Reference
read_reference(FunctionCallInfo fcinfo)
{
	Str parameter = str_from_cstring(required_cstring(fcinfo, 0));
	Reference reference = {.name = required_cstring(fcinfo, 1)};
	Str table_name;

	if (stream_is_arn(parameter))
		reference.stream_label = str_to_cstring(
			stream_arn_parse(parameter, &table_name));
	else
		table_name = table_name_from_parameter(parameter);
	reference.table_name = str_to_cstring(table_name);
	return reference;
}

static bool
has_label(const Subscription *subscription, const char *label)
{
	return strcmp(stream_label(&(Stream){subscription->stream_id}), label) ==
		   0;
}

/*
 * Returns the first subscription of that name that belongs to the caller or,
 * with or_owner, is on the caller's table.  The subscription may have outlived
 * its table.
 */
static Subscription *
open_subscription(const Reference *reference, bool or_owner)
{
	List *named = subscriptions_named(reference->table_name, reference->name);
	bool denied = false;
	ListCell *cell;

	foreach(cell, named)
	{
		Subscription *subscription = lfirst(cell);

		if (reference->stream_label != NULL &&
			!has_label(subscription, reference->stream_label))
			continue;
		if (has_privs_of_role(GetUserId(), subscription->role) ||
			(or_owner &&
			 has_privs_of_role(GetUserId(), subscription->table_owner)))
			return subscription;
		denied = true;
	}
	if (denied)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for subscription %s",
					   reference->name));
	exception_raise(EXC_RESOURCE_NOT_FOUND,
					"Table %s has no subscription named %s",
					reference->table_name,
					exception_excerpt(str_from_cstring(reference->name)));
}

/* Lock the table before the subscription's row, as DeleteTable does. */
static const Table *
lock_table_if_any(const Reference *reference)
{
	return catalog_find(str_from_cstring(reference->table_name),
						AccessShareLock);
}

Datum
dynamo_unsubscribe(PG_FUNCTION_ARGS)
{
	Reference reference = read_reference(fcinfo);
	Subscription *subscription;

	(void) lock_table_if_any(&reference);
	subscription = open_subscription(&reference, true);
	subscription_delete(subscription);
	audit_function("dynamo_unsubscribe", reference.table_name, "subscription",
				   reference.name, NULL);

	/* The task's next round takes the error out of dynamo_task_errors. */
	if (subscription->failures > 0)
		task_wake_at_commit(subscription->slow ? &slow_subscription_task :
												 &subscription_task);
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
		return present_stream(table);
	stream = stream_find(subscription->stream_id);
	if (stream == NULL || subscription->ended)
		validation_error("Subscription %s has no more records to get, since "
						 "table %s was deleted",
						 subscription->name, subscription->table_name);
	return stream;
}

/*
 * The subscription keeps its stored settings, since the caller may be serving
 * another tenant.
 */
Datum
dynamo_resume_subscription(PG_FUNCTION_ARGS)
{
	Reference reference = read_reference(fcinfo);
	const Table *table = lock_table_if_any(&reference);
	Subscription *subscription = open_subscription(&reference, false);
	const Stream *stream = NULL;

	/*
	 * Find the stream before any write, which could keep a new stream from
	 * starting.
	 */
	if (!PG_ARGISNULL(2) || subscription->ended ||
		subscription->broken_because != NULL)
		stream = stream_to_resume(subscription, table);
	if (!PG_ARGISNULL(3))
	{
		Principals principals = lockout_new_principals(subscription->role);

		if (subscription->url != NULL)
			validation_error("Subscription %s has a URL, not a function",
							 subscription->name);
		subscriber_choose(subscription, PG_GETARG_OID(3));
		subscription_store_function(subscription, &principals);
	}
	if (stream == NULL)
		subscription_retry_now(subscription);
	else
	{
		set_position(subscription, stream,
					 PG_ARGISNULL(2) ? "TRIM_HORIZON" :
									   required_cstring(fcinfo, 2));
		subscription_move(subscription);
	}
	task_wake_at_commit(&subscription_task);
	audit_function("dynamo_resume_subscription", reference.table_name,
				   "subscription", reference.name, NULL);
	PG_RETURN_VOID();
}

/*
 * Returns whether delivery has reached last, and raises an error if it is
 * stuck.  Failures from before the wait are ignored, since their cause may
 * have been fixed.
 */
static bool
has_reached(const Subscription *now, const Subscription *before, int64 last)
{
	if (now->broken_because != NULL)
		exception_raise(EXC_TRIMMED_DATA, "Subscription %s is broken: %s",
						now->name, now->broken_because);
	if (now->stream_id != before->stream_id || now->checkpoint >= last)
		return true;
	hold_check();
	if (now->paused_because != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("subscription %s is paused: %s", now->name,
					   now->paused_because));
	if (now->failures > before->failures)
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg("subscription %s is failing: %s", now->name,
					   now->last_error));
	return false;
}

/*
 * The subscription's table may have been deleted meanwhile, and the name
 * reused, so we match on the stream.  A subscription changes streams only when
 * it is resumed.
 */
static const Subscription *
read_again(const Reference *reference, const Subscription *before)
{
	List *named = subscriptions_named(reference->table_name, reference->name);
	ListCell *cell;

	foreach(cell, named)
	{
		const Subscription *subscription = lfirst(cell);

		if (subscription->stream_id == before->stream_id &&
			subscription->role == before->role)
			return subscription;
	}
	return open_subscription(reference, false);
}

/*
 * This locks no table, since DDL that queued behind the lock would block the
 * delivery.
 */
Datum
dynamo_wait_for_subscription(PG_FUNCTION_ARGS)
{
	Reference reference = read_reference(fcinfo);
	const Subscription *before = open_subscription(&reference, false);
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext memory = AllocSetContextCreate(outer, "dynamo wait",
												 ALLOCSET_DEFAULT_SIZES);
	int64 last;

	/*
	 * An old snapshot would never show the delivery's progress, and the
	 * delivery could wait for our writes.
	 */
	if (IsolationUsesXactSnapshot() ||
		TransactionIdIsValid(GetTopTransactionIdIfAny()))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("cannot wait for a subscription in a transaction that "
					   "has written, or is above READ COMMITTED"));

	last = last_change(before->stream_id);

	MemoryContextSwitchTo(memory);
	while (!has_reached(read_again(&reference, before), before, last))
	{
		monotonic_sleep(POLL_MILLISECONDS);
		MemoryContextReset(memory);
		AcceptInvalidationMessages(); /* to learn of a lockout */
	}
	MemoryContextSwitchTo(outer);
	PG_RETURN_VOID();
}

/*
 * Returns how many records follow an ordinal, and when the oldest of them
 * committed.  Both are NULL if there is no such stream.
 */
Datum
dynamo_stream_backlog(PG_FUNCTION_ARGS)
{
	int64 stream_id = PG_GETARG_INT64(0);
	int64 after = Min(Max(PG_GETARG_INT64(1), 0), PG_INT64_MAX - 1);
	int64 records = Max(log_last_ordinal(stream_id) - after, 0);
	TimestampTz oldest = records > 0 ? log_commit_time(stream_id, after + 1) :
									   DT_NOBEGIN;
	Datum values[] = {Int64GetDatum(records), TimestampTzGetDatum(oldest)};
	bool nulls[] = {stream_find(stream_id) == NULL, oldest == DT_NOBEGIN};
	TupleDesc columns;

	(void) get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}
