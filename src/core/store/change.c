/* What follows from a row's being written, by whatever route. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heapam.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "core/durability/durability.h"
#include "core/store/change.h"
#include "core/store/layout.h"
#include "core/store/restore.h"
#include "core/store/write_mode.h"
#include "core/table/keys.h"
#include "core/task/demand.h"
#include "core/util/settings.h"
#include "features/citus/journal.h"
#include "features/citus/shard.h"
#include "features/index/queue.h"
#include "features/partition/growth.h"
#include "features/transfer/migration/guard.h"

/* The columns of a row that has passed the gate; zeros for no row. */
typedef struct Version
{
	Datum pk;
	Datum item;
} Version;

typedef struct Catcher
{
	const Table *table;
	const Key *key;
	MemoryContext memory;
	const Jsonb *old;
} Catcher;

Oid change_keeps_unindexed;
void (*change_replicate_hook)(Table *table, const Jsonb *old,
							  const Jsonb *new);

static MemoryContext change_memory;
static Catcher *catcher;

static uint32
durability_hash(const Table *table, Datum pk)
{
	return hash_combine(murmurhash32(table->relid),
						key_hash(key_column_type(
									 table->key.attributes[0].type),
								 pk));
}

void
durable_read_note(const Table *table, Datum pk)
{
	if (!durability_is_tracked())
		return;

	/* Users' code may read any row. */
	if (table->has_triggers || table->has_policies)
		durability_note_read_of_all();
	else
		durability_note_read(durability_hash(table, pk));
}

void
durable_read_await(const Table *table, Datum pk)
{
	if (durability_is_pending())
		durability_await_key(durability_hash(table, pk));
}

static void
queue_growth(Table *table, const Jsonb *item, int64 growth)
{
	Key key = key_from_stored(table, item);
	Location collection = {location_partition(&key.partition, 1), STR("")};

	if (growth != 0)
		queue_add(table, table->collections,
				  (QueueEntry){QUEUE_GROWTH, NULL, &collection, growth});
}

/* The items have one key.  Either may be NULL. */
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

static void
check_entries(const Table *table, const Jsonb *old, const Jsonb *new)
{
	if (new != NULL &&
		(table->is_shard ? setting_keep_unindexed :
						   table->relid == change_keeps_unindexed ||
							   (restore_is_running() && superuser())))
		(void) entries_check_kept(table, new);
	else if (new != NULL)
		entries_check(table, old, new);
}

void
change_queue_tasks(Table *table, const Jsonb *old, const Jsonb *new)
{
	if (old != NULL && new != NULL && !have_one_key(table, old, new))
	{
		queue_change(table, old, NULL);
		old = NULL;
	}
	queue_change(table, old, new);
}

static const Jsonb *
item_of(Version version)
{
	return version.item != 0 ? DatumGetJsonbP(version.item) : NULL;
}

const Jsonb *
change_catch_old(const Table *table, const Key *key,
				 void (*work)(void *context), void *context)
{
	Catcher ours = {table, key, CurrentMemoryContext};
	Catcher *outer = catcher;

	catcher = &ours;
	PG_TRY();
	{
		work(context);
	}
	PG_FINALLY();
	{
		catcher = outer;
	}
	PG_END_TRY();
	return ours.old;
}

static bool
is_catching(const Table *table)
{
	return catcher != NULL && catcher->old == NULL &&
		   catcher->table->relid == table->relid;
}

/* A user's code may write other rows of the table meanwhile. */
static void
catch_old(const Jsonb *old)
{
	Key key = key_from_stored(catcher->table, old);

	if (key_compare(&key, catcher->key) == 0)
		catcher->old = memcpy(MemoryContextAlloc(catcher->memory,
												 VARSIZE(old)),
							  old, VARSIZE(old));
}

static void
record_versions(Table *table, Version old, Version new)
{
	if (old.item != 0 && is_catching(table))
	{
		old.item = PointerGetDatum(item_of(old)); /* detoast only once */
		catch_old(item_of(old));
	}

	/* A restore builds the indexes once it has loaded the items. */
	if (table->indexes != NIL && table_is_complete(table))
	{
		old.item = PointerGetDatum(item_of(old));
		new.item = PointerGetDatum(item_of(new));
		check_entries(table, item_of(old), item_of(new));
		change_queue_tasks(table, item_of(old), item_of(new));
	}
	if (table->replicated)
		change_replicate_hook(table, item_of(old), item_of(new));

	if (!durability_is_tracked())
		return;
	if (old.pk != 0)
		durability_note_write(durability_hash(table, old.pk));
	if (new.pk != 0)
		durability_note_write(durability_hash(table, new.pk));
}

static bool
affects_queued_indexes(const Table *table, const Jsonb *old, const Jsonb *new)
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

static void
record_on_shard(const Table *shard, Relation partition, Version old,
				Version new)
{
	JournalEntry entry = {.old = item_of(old), .new = item_of(new)};

	check_entries(shard, entry.old, entry.new);
	if (shard->shard_stream == 0 &&
		!affects_queued_indexes(shard, entry.old, entry.new))
		return;
	if (entry.new == NULL)
		entry.expired = origin_is_expiring_on_shard(partition);
	journal_append(shard, new.pk ? new.pk : old.pk, entry);
}

static bool
has_consequences(const Table *table, bool replaces)
{
	return table->indexes != NIL || table->replicated ||
		   table->shard_stream != 0 || durability_is_tracked() ||
		   (replaces && is_catching(table));
}

static Version
old_version(Relation partition, Layout layout, ItemPointer row, Buffer *buffer)
{
	HeapTupleData tuple = {.t_self = *row};
	TupleDesc columns = RelationGetDescr(partition);
	bool is_null;

	if (!heap_fetch(partition, SnapshotAny, &tuple, buffer, false))
		elog(ERROR, "could not fetch the old version of a row");
	return (Version){heap_getattr(&tuple, layout.pk, columns, &is_null),
					 heap_getattr(&tuple, layout.item, columns, &is_null)};
}

static Version
new_version(Layout layout, TupleTableSlot *row)
{
	bool is_null;

	return (Version){slot_getattr(row, layout.pk, &is_null),
					 slot_getattr(row, layout.item, &is_null)};
}

static void
record_row(Relation partition, ItemPointer old_row, TupleTableSlot *new_row)
{
	Table *table = table_being_written(partition);
	Layout layout = layout_of(partition);
	Buffer buffer = InvalidBuffer;
	Version old = {0};
	Version new = {0};
	MemoryContext outer;

	if (table == NULL)
		return;
	migration_guard_check(table);
	if (new_row != NULL)
		new = new_version(layout, new_row);
	if (new_row != NULL && !table->is_shard)
		growth_note(toast_raw_datum_size(new.item));
	if (table->streamed)
		demand_worker_at_commit(WORKER_STREAM);
	if (!has_consequences(table, old_row != NULL))
		return;

	if (change_memory == NULL)
		change_memory = AllocSetContextCreate(TopMemoryContext,
											  "dynamo change",
											  ALLOCSET_DEFAULT_SIZES);
	MemoryContextReset(change_memory); /* after a refused row */
	outer = MemoryContextSwitchTo(change_memory);
	if (old_row != NULL)
		old = old_version(partition, layout, old_row, &buffer);
	if (table->is_shard)
		record_on_shard(table, partition, old, new);
	else
		record_versions(table, old, new);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(change_memory);

	if (BufferIsValid(buffer))
		ReleaseBuffer(buffer);
}

void
change_record(Relation partition, ItemPointer old_row, TupleTableSlot *new_row)
{
	journal_release();
	record_row(partition, old_row, new_row);
}

void
change_record_inserts(Relation partition, TupleTableSlot **rows, int count)
{
	journal_release();
	for (int i = 0; i < count; i++)
		record_row(partition, NULL, rows[i]);
}
