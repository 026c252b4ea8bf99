/* Checks each written item against its indexes, and queues what they need. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/store/change.h"
#include "core/store/restore.h"
#include "core/store/write_mode.h"
#include "features/index/commit.h"
#include "features/index/consumer.h"
#include "features/index/feature.h"
#include "features/index/pressure.h"
#include "features/index/queue.h"
#include "features/index/truncate.h"

static void
queue_growth(Table *table, const Key *key, int64 growth)
{
	Location collection = {location_partition(&key->partition, 1), STR("")};

	if (growth != 0)
		queue_add(table->collections, lane_of_key(table, key),
				  (QueueEntry){QUEUE_GROWTH, NULL, &collection, growth});
}

/* Both items must have the same key.  Either may be NULL. */
static void
queue_change(Table *table, const Jsonb *old, const Jsonb *new)
{
	const Jsonb *either = new ? new : old;
	Key key = key_from_stored(table, either);
	int lane = lane_of_key(table, &key);
	const Jsonb *stored_key = NULL;
	const ListCell *cell;

	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);
		EntryChange change;

		if (index->kind != INDEX_GLOBAL)
			continue;
		change = entry_change(table, index, old, new);
		if (change.from == NULL && change.to == NULL)
			continue;
		stored_key = stored_key ? stored_key : key_of_stored(table, either);
		queue_add(index, lane,
				  (QueueEntry){QUEUE_KEY, stored_key, change.from});
		commit_note_entry(index->id, change);
	}
	if (table->collections != NULL)
		queue_growth(table, &key,
					 entries_collection_size(table, new) -
						 entries_collection_size(table, old));
}

static bool
have_one_key(const Table *table, const Jsonb *a, const Jsonb *b)
{
	Key key_a = key_from_stored(table, a);
	Key key_b = key_from_stored(table, b);

	return key_compare(&key_a, &key_b) == 0;
}

void
index_queue_change(Table *table, const Jsonb *old, const Jsonb *new)
{
	if (old != NULL && new != NULL && !have_one_key(table, old, new))
	{
		queue_change(table, old, NULL);
		old = NULL;
	}
	queue_change(table, old, new);
}

bool
index_change_is_queued(const Table *table, const Jsonb *old, const Jsonb *new)
{
	const ListCell *cell;

	if (table->collections != NULL ||
		(old != NULL && new != NULL && !have_one_key(table, old, new)))
		return table->queued_indexes != NIL;
	foreach(cell, table->queued_indexes)
	{
		EntryChange change = entry_change(table, lfirst(cell), old, new);

		if (change.from != NULL || change.to != NULL)
			return true;
	}
	return false;
}

static bool
wants(const Table *table)
{
	return table->indexes != NIL;
}

static void
check_entries(const Table *table, const Jsonb *old, const Jsonb *new)
{
	if (write_mode_is_on(table, WRITE_MODE_UNINDEXED) ||
		(!table->is_shard && restore_is_running() && superuser()))
		(void) entries_check_kept(table, new);
	else
		entries_check(table, old, new);
}

static void
on_change(Table *table, RowChange *change)
{
	/* A restore builds the indexes once it has loaded the items. */
	if (!table->is_shard && !table_is_complete(table))
		return;
	if (change_new_item(change) != NULL)
		check_entries(table, change_old_item(change), change_new_item(change));

	/* A shard's changes reach the queue later, through its journal. */
	if (!table->is_shard)
		index_queue_change(table, change_old_item(change),
						   change_new_item(change));
}

const ChangeConsumer index_consumer = {
	.wants = wants,
	.hold_back = pressure_hold_back,
	.on_change = on_change,
	.on_truncate = truncate_note_partition,
};
