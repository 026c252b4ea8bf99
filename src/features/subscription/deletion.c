/*
 * Refuses to delete a table if a subscriber would lose records.
 *
 * A subscription outlives its table, but row-level security policies do not,
 * and without them nothing can filter its records.  So the table stays until
 * the subscriptions that its policies apply to have had every change.  We wait
 * only for the stream task, since our lock keeps new deliveries from starting.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "core/durability/durability.h"
#include "core/request/context.h"
#include "core/table/distribution.h"
#include "core/util/exception.h"
#include "core/util/lock.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/stream/guard.h"
#include "features/stream/log.h"
#include "features/stream/progress.h"
#include "features/subscription/deletion.h"
#include "features/subscription/subscription.h"

#define WAIT_MILLISECONDS 3000
#define RETRIED_WAIT_MILLISECONDS 50

static object_access_hook_type next_object_access;

typedef struct Subscriber
{
	const char *name;
	Oid role;
	int64 stream_id;
	int64 checkpoint;
	bool is_in_snapshot;
} Subscriber;

static bool
collect_subscriber(TupleTableSlot *row, void *list)
{
	Subscriber *subscriber = palloc(sizeof(Subscriber));
	const Datum *values = row->tts_values;

	*subscriber = (Subscriber){TextDatumGetCString(values[0]),
							   DatumGetObjectId(values[1]),
							   DatumGetInt64(values[2]),
							   DatumGetInt64(values[3]),
							   DatumGetBool(values[4])};
	*(List **) list = lappend(*(List **) list, subscriber);
	return true;
}

/*
 * This reads with the latest snapshot, since the transaction's own may be
 * older than a subscription.
 */
static List *
subscribers_under_policies(const Table *table)
{
	RoleSwitch outer = role_enter(extension_owner());
	List *subscribers = NIL;
	ListCell *cell;

	PushActiveSnapshot(GetLatestSnapshot());
	statement_read(psprintf("SELECT name, role::oid, stream, checkpoint, "
							"snapshot_left > 0 "
							"FROM dynamo_internal.subscriptions "
							"JOIN dynamo_internal.subscription_states "
							"USING (id) WHERE table_name = %s "
							"AND table_deleted_at IS NULL AND break IS NULL "
							"AND ended IS NOT TRUE ORDER BY name",
							quote_literal_cstr(table->name)),
				   collect_subscriber, &subscribers);
	PopActiveSnapshot();
	role_leave(outer);

	foreach(cell, subscribers)
	{
		const Subscriber *subscriber = lfirst(cell);

		if (!subscription_role_is_under_policies(table, subscriber->role))
			subscribers = foreach_delete_current(subscribers, cell);
	}
	return subscribers;
}

static NORETURN void
refuse(const Table *table, const Subscriber *subscriber, const char *lack)
{
	exception_raise(EXC_RESOURCE_IN_USE,
					"Table %s cannot be deleted yet: subscription %s %s, and "
					"needs the table's row-level security policies for that. "
					"Wait until it has caught up, or call dynamo_unsubscribe",
					table->name, subscriber->name, lack);
}

static void
require_log_delivered(const Table *table, const List *subscribers)
{
	const ListCell *cell;

	foreach(cell, subscribers)
	{
		const Subscriber *subscriber = lfirst(cell);

		if (subscriber->is_in_snapshot ||
			subscriber->checkpoint < log_last_ordinal(subscriber->stream_id))
			refuse(table, subscriber, "has records still to get");
	}
}

/*
 * Returns whether the stream task has decoded all commits so far.  An HTTP
 * worker waits only briefly, and gets an error that makes it retry.  Each
 * retry needs a later position, since writers got in meanwhile, and does not
 * sleep at all until the task has reached the earlier position.
 */
static bool
await_decoding(void)
{
	static XLogRecPtr position = InvalidXLogRecPtr;

	if (!request_current()->must_not_wait)
		return progress_confirm(durability_end_of_wal(), WAIT_MILLISECONDS);
	if (position == InvalidXLogRecPtr || progress_confirm(position, 0))
	{
		position = durability_end_of_wal();
		if (progress_confirm(position, RETRIED_WAIT_MILLISECONDS))
		{
			position = InvalidXLogRecPtr;
			return true;
		}
	}
	ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
			errmsg("the stream worker has yet to catch up"));
}

/*
 * We cannot wait for a Citus journal to empty, because its collector needs a
 * lock on the table that we are dropping.
 */
static bool
log_is_complete(const Stream *stream)
{
	if (OidIsValid(stream->journal) &&
		(journal_is_being_altered(stream->journal) ||
		 distribution->has_changes(stream->journal)))
		return false;
	return await_decoding();
}

/*
 * Returns false during DROP EXTENSION, which locks the subscriptions first and
 * drops them too.
 */
static bool
subscriptions_stay(void)
{
	Oid relid = extension_is_installed() ? internal_relid("subscriptions") :
										   InvalidOid;

	return OidIsValid(relid) &&
		   !relation_lock_is_held(relid, AccessExclusiveLock);
}

/*
 * Runs for each relation of a table that is being dropped, with writers locked
 * out.  Raises an error if a subscription still needs the table's policies.
 */
static void
check_subscribers(const Table *table, Oid relid)
{
	bool may_have_written = relation_lock_is_held(relid, RowExclusiveLock);
	int64 complete_stream_id = 0;
	List *subscribers;
	ListCell *cell;

	if ((relid != table->relid && !may_have_written) || !subscriptions_stay())
		return;
	subscribers = subscribers_under_policies(table);
	require_log_delivered(table, subscribers);
	foreach(cell, subscribers)
	{
		const Subscriber *subscriber = lfirst(cell);
		const Stream *stream = stream_find(subscriber->stream_id);

		if (stream == NULL || stream_is_over(stream) ||
			stream->id == complete_stream_id)
			continue;
		if (may_have_written)
			refuse(table, subscriber,
				   "has yet to get this transaction's changes");
		if (!log_is_complete(stream))
			refuse(table, subscriber, "may have records still to get");
		complete_stream_id = stream->id;
	}
	require_log_delivered(table, subscribers);
}

/*
 * The check must run before the stream feature's hook, which closes the
 * stream.
 */
static void
on_object_access(ObjectAccessType access, Oid class, Oid object, int column,
				 void *argument)
{
	const Table *table = stream_table_being_dropped(access, class, object,
													column, argument);

	if (table != NULL)
		check_subscribers(table, object);
	if (table != NULL && object == table->relid)
		subscriptions_outlive_table(table);
	if (next_object_access != NULL)
		next_object_access(access, class, object, column, argument);
}

void
deletion_init(void)
{
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
}
