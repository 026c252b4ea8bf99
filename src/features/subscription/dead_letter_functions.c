/* The SQL functions for dead letters. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/timestamp.h"

#include "features/audit/calls.h"
#include "features/subscription/dead_letters.h"
#include "features/subscription/delivery.h"
#include "features/subscription/reference.h"

PG_FUNCTION_INFO_V1(dynamo_redrive);
PG_FUNCTION_INFO_V1(dynamo_discard_dead_letters);

/*
 * Ends the lanes' pauses.  Their attempts stay, or calls at regular times
 * could keep a bad record from ever reaching max_attempts.
 */
static void
hurry(Subscription *locked, bool forget_redrives)
{
	TimestampTz now = GetCurrentTimestamp();

	for (LaneState *lane = locked->lanes;
		 lane < locked->lanes + MAX_PARALLELISM; lane++)
	{
		if (forget_redrives && lane->is_redriving)
			*lane = (LaneState){0};
		lane->retry_at = Min(lane->retry_at, now);
	}
	subscription_store_progress(locked, now, false, NULL);
	delivery_wake(locked);
}

/* The row is locked before the dead letters, as in a delivery. */
Datum
dynamo_redrive(PG_FUNCTION_ARGS)
{
	Reference reference = reference_read(fcinfo);
	const Table *table;
	Subscription *subscription = reference_open_to_change(&reference, false,
														  &table);
	Subscription *locked = subscription_read(subscription->id, ROW_LOCKED);
	int64 count = locked ? dead_letters_redrive(locked, table) : 0;

	if (count > 0)
		hurry(locked, false);
	audit_function("dynamo_redrive", reference.table_name, "subscription",
				   reference.name, NULL);
	PG_RETURN_INT64(count);
}

/* Returns those of that name that belong to the caller. */
static List *
lock_own_subscriptions(const Reference *reference)
{
	List *named = subscriptions_named(reference->table_name, reference->name);
	List *own = NIL;
	ListCell *cell;

	foreach(cell, named)
	{
		Subscription *subscription = lfirst(cell);

		if (!has_privs_of_role(GetUserId(), subscription->role))
			continue;
		subscription_begin_change(subscription->id);
		if ((subscription = subscription_read(subscription->id, ROW_LOCKED)))
			own = lappend(own, subscription);
	}
	return own;
}

/*
 * Dead letters need no subscription.  But one that is left may have been
 * failing on them, or waiting for room.
 */
Datum
dynamo_discard_dead_letters(PG_FUNCTION_ARGS)
{
	Reference reference = reference_read(fcinfo);
	List *subscriptions = lock_own_subscriptions(&reference);
	int64 count = dead_letters_discard(reference.table_name, reference.name,
									   PG_ARGISNULL(2) ? (Datum) 0 :
														 PG_GETARG_DATUM(2));
	ListCell *cell;

	foreach(cell, count > 0 ? subscriptions : NIL)
		hurry(lfirst(cell), true);
	audit_function("dynamo_discard_dead_letters", reference.table_name,
				   "subscription", reference.name, NULL);
	PG_RETURN_INT64(count);
}
