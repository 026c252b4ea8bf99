/* The SQL functions that tell how far a subscription has got. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "funcapi.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/task/hold.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "features/stream/log.h"
#include "features/subscription/reference.h"
#include "features/subscription/start.h"

#define POLL_MILLISECONDS 5

PG_FUNCTION_INFO_V1(dynamo_wait_for_subscription);
PG_FUNCTION_INFO_V1(dynamo_stream_backlog);

/*
 * Failures from before the wait are ignored, since their cause may have been
 * fixed.  So are those that a limit will end.
 */
static bool
is_stuck(const Subscription *now, const Subscription *before)
{
	for (int lane = 0; lane < now->options.parallelism; lane++)
	{
		if (now->lanes[lane].is_stuck &&
			now->lanes[lane].failures > before->lanes[lane].failures)
			return true;
	}
	return false;
}

/* Raises an error if delivery cannot reach last. */
static bool
has_reached(const Subscription *now, const Subscription *before, int64 last)
{
	if (now->broken_because != NULL)
		exception_raise(EXC_TRIMMED_DATA, "Subscription %s is broken: %s",
						now->name, now->broken_because);
	if (now->stream_id != before->stream_id ||
		(now->checkpoint >= last && now->snapshot_left == 0 &&
		 !now->has_redrives))
		return true;
	hold_check();
	if (now->options.paused || now->lockout != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("subscription %s is paused: %s", now->name,
					   now->lockout ? now->lockout :
									  "call dynamo_resume_subscription"));
	if (is_stuck(now, before))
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
	return reference_open(reference, false);
}

/*
 * This locks no table, since DDL that queued behind the lock would block the
 * delivery.
 */
Datum
dynamo_wait_for_subscription(PG_FUNCTION_ARGS)
{
	Reference reference = reference_read(fcinfo);
	const Subscription *before = reference_open(&reference, false);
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

	last = start_last_change(before->stream_id);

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
