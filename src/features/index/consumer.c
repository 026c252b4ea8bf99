/* Checks each written item against its indexes, and queues what they need. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/store/change.h"
#include "core/store/restore.h"
#include "core/store/write_mode.h"
#include "features/index/consumer.h"
#include "features/index/feature.h"
#include "features/index/pressure.h"
#include "features/index/queue.h"
#include "features/index/truncate.h"

static void
queue_growth(Table *table, const Jsonb *item, int64 growth)
{
	Key key = key_from_stored(table, item);
	Location collection = {location_partition(&key.partition, 1), STR("")};

	if (growth != 0)
		queue_add(table, table->collections,
				  (QueueEntry){QUEUE_GROWTH, NULL, &collection, growth});
}

/* Both items must have the same key.  Either may be NULL. */
static void
queue_change(Table *table, const Jsonb *old, const Jsonb *new)
{
	const Jsonb *either = new ? new : old;
	const Jsonb *key = NULL;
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
		key = key ? key : key_of_stored(table, either);
		queue_add(table, index, (QueueEntry){QUEUE_KEY, key, change.from});
	}
	if (table->collections != NULL)
		queue_growth(table, either,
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
