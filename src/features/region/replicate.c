/*
 * Writes to a global table.
 *
 * Everybody locks the item's row first and its version second.  An absent item
 * has no row to lock, so an insert from another region can deadlock with a
 * local one.  The regions task's short lock_timeout makes it the one that
 * gives way.
 */
#include "postgres.h"

#include "core/item/stored.h"
#include "core/store/change.h"
#include "core/store/row.h"
#include "core/store/write_mode.h"
#include "core/task/round.h"
#include "core/util/exception.h"
#include "features/region/backlog.h"
#include "features/region/feature.h"
#include "features/region/group.h"
#include "features/region/replicate.h"

typedef struct Route
{
	const char *region;
	Versions versions;
	Envelope envelope;
	int recipient_count;
	uint64 *limit_keys; /* one for each recipient */
} Route;

/*
 * The one write that the regions task may now make, and the table that it is
 * for.
 */
static const Message *expected;
static Oid expected_in;

static const Route *
route_of(const Table *table)
{
	static TablePrivate cached_route = {sizeof(Route)};
	Route *route = table_private(table, &cached_route);
	MemoryContext outer;
	const ReplicaGroup *group;
	List *regions = NIL;
	uint64 *limit_keys;
	ListCell *cell;

	if (route->region != NULL)
		return route;
	outer = MemoryContextSwitchTo(table->memory);
	group = group_of(table);
	limit_keys = palloc(sizeof(uint64) * list_length(group->members));
	foreach(cell, group_others(group))
	{
		const char *region = ((Member *) lfirst(cell))->region;

		limit_keys[list_length(regions)] = region_backlog_key(group->id,
															  region);
		regions = lappend(regions, (char *) region);
	}
	*route = (Route){group->region, versions_of(group->local_id),
					 envelope_make(table->name, group->id, group->region,
								   regions),
					 list_length(regions), limit_keys};
	MemoryContextSwitchTo(outer);
	return route;
}

/* item is NULL for a deletion. */
static void
send_write(Table *table, const Jsonb *key, const Jsonb *item)
{
	const Route *route = route_of(table);
	Version version = version_stamp(route->versions, key, route->region);
	Message message = {item ? MESSAGE_PUT : MESSAGE_DELETE, item ? item : key,
					   version};

	if (route->recipient_count > 0)
		outbox_add(&route->envelope, message);
	for (int i = 0; i < route->recipient_count; i++)
		region_backlog_charge(route->limit_keys[i], message.body);
}

/*
 * The regions task may make only the write that it is applying.  Any other,
 * such as a trigger's, could loop if it were sent, and would make the replicas
 * diverge if it were not.
 */
static void
require_expected(const Table *table, const Jsonb *old, const Jsonb *new)
{
	if (expected == NULL || expected_in != table->relid ||
		expected->kind != (new ? MESSAGE_PUT : MESSAGE_DELETE) ||
		!stored_equal(expected->body, new ? new : key_of_stored(table, old)))
		ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
				errmsg("a trigger cannot change global table \"%s\" during a "
					   "write from another region",
					   table->name),
				errhint("Give it the condition WHEN (NOT "
						"dynamo_is_replicating())."));
	expected = NULL;
}

static void
on_change(Table *table, RowChange *change)
{
	const Jsonb *old = change_old_item(change);
	const Jsonb *new = change_new_item(change);
	const Jsonb *old_key;
	const Jsonb *new_key;

	if (task_is_running(&region_task))
	{
		require_expected(table, old, new);
		return;
	}

	/*
	 * A write now would replace, in every region, an item that has yet to
	 * arrive here.
	 */
	if (table->restoring)
		exception_raise(EXC_RESOURCE_IN_USE,
						"Table %s is still being filled from another region",
						table->name);

	old_key = old ? key_of_stored(table, old) : NULL;
	new_key = new ? key_of_stored(table, new) : NULL;
	if (old_key != NULL &&
		!(new_key != NULL && stored_equal(old_key, new_key)))
		send_write(table, old_key, NULL);
	if (new_key != NULL)
		send_write(table, new_key, new);
}

/*
 * The item need not suit our global indexes, since the writer's region may not
 * have known of one of them.
 */
static void
store(Table *table, const Key *key, const Message *message)
{
	expected = message;
	expected_in = table->relid;
	write_mode_begin(table, WRITE_MODE_UNINDEXED);
	PG_TRY();
	{
		if (message->kind == MESSAGE_PUT)
			storage_upsert(table, key, message->body);
		else
			storage_delete(table, key);
	}
	PG_FINALLY();
	{
		expected = NULL;
	}
	PG_END_TRY();
	write_mode_end(table, WRITE_MODE_UNINDEXED);
}

bool
replicate_apply(Table *table, const Message *message)
{
	Versions versions = route_of(table)->versions;
	Key key = key_from_stored(table, message->body);
	const Jsonb *key_item = key_of_stored(table, message->body);
	int order;

	/*
	 * Stamp 0 means that the sender has forgotten the version.  Only a new
	 * replica can lack such an item.
	 */
	if (message->version.stamp == 0)
		order = table->restoring && !version_exists(versions, key_item);
	else
	{
		(void) storage_fetch_for_update(table, &key);
		order = version_offer(versions, key_item, message->version);
	}
	if (order > 0)
		store(table, &key, message);
	return order >= 0;
}

static bool
wants(const Table *table)
{
	return table->replicated;
}

static void
hold_back(const Table *table, int writes)
{
	const Route *route = route_of(table);

	for (int i = 0; i < route->recipient_count; i++)
		region_backlog_await(table, route->limit_keys[i]);
}

static void
on_truncate(Table *table, Relation partition)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot truncate DynamoDB table \"%s\" while it has "
				   "replicas",
				   table->name),
			errhint("Use DELETE, or delete the replicas first."));
}

const ChangeConsumer replica_consumer = {
	.wants = wants,
	.hold_back = hold_back,
	.on_change = on_change,
	.on_truncate = on_truncate,
};
