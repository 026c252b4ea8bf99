/*
 * Applies queued changes to a global index.
 *
 * A queued change says only that a key is dirty, and where its index entry
 * used to be.  This file makes the index agree with the item as the batch sees
 * it now.  Any write that the batch cannot see has a queued change that it
 * cannot see either, and that change names the location which the batch is
 * about to fill.  So order does not matter, and applying a change twice does
 * no harm.
 *
 * A backfill is safe for the same reason, as long as no other batch applies
 * such a change between the backfill's read and its write.  The lock that
 * queue_lock() takes prevents that.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/store/range.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/distribution.h"
#include "core/table/keys.h"
#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/index/apply.h"
#include "features/index/bulk.h"
#include "features/index/collections.h"
#include "features/index/queue.h"
#include "features/index/rows.h"

/*
 * A time limit ends a batch of large items early, so that other indexes are
 * not kept waiting.
 */
#define BATCH_MILLISECONDS 100
#define BATCH_MIN_CHANGES 2

/* Fewer keys are not worth a statement on every shard. */
#define BULK_MIN_CHANGES 16

#define BACKFILL_STEP_ITEMS 500
#define BACKFILL_STEP_BYTES (4 * 1024 * 1024)

typedef struct BackfillStep
{
	Table *table;
	const SecondaryIndex *index;
	EntryWriter *writer; /* for a distributed table */
	int items;
	int64 bytes;
	const Jsonb *last; /* set if the step filled up */
} BackfillStep;

static void
refresh_key(Table *table, const SecondaryIndex *index, const Jsonb *key,
			const Location *stale)
{
	const Jsonb *item = index_fetch_item(table, key);
	const Location *location = entry_locate(table, index, item);

	if (stale != NULL && !location_equal(stale, location))
		index_delete_row(table, index, stale);
	if (location != NULL)
		index_put_row(table, index, location, item);
}

/*
 * Removes an index row that a check found to belong to no item.  An item may
 * have taken the location since then, so the row's key is refreshed.
 */
static void
remove_stray(Table *table, const SecondaryIndex *index,
			 const Location *location)
{
	const Jsonb *key = index_row_key(table,
									 index_take_row(table, index, location));

	if (key != NULL)
		refresh_key(table, index, key, NULL);
}

static bool
backfill_item(const Jsonb *item, void *context)
{
	BackfillStep *step = context;

	if (step->writer != NULL)
		entry_writer_add(step->writer, item);
	else
	{
		const Location *location = entry_locate(step->table, step->index,
												item);

		if (location != NULL)
			index_put_row(step->table, step->index, location, item);
	}
	step->bytes += VARSIZE(item);
	if (++step->items < BACKFILL_STEP_ITEMS &&
		step->bytes < BACKFILL_STEP_BYTES)
		return true;
	step->last = item;
	return false;
}

static void
finish_backfill(const Table *table, const SecondaryIndex *index)
{
	Json *definition;

	LockRelationOid(table->relid, ShareUpdateExclusiveLock);
	table = catalog_find_relation(table->relid);
	definition = definition_copy(table);
	json_set(index_find_definition(definition, GLOBAL_INDEXES,
								   str_from_cstring(index->name)),
			 "Backfilling", NULL);
	(void) catalog_row_update(table, definition);
}

/*
 * Runs one step of a backfill.  Each step queues the next, so a backfill
 * resumes like any other queued change.
 */
static void
backfill(Table *table, const SecondaryIndex *index, const QueueEntry *change)
{
	BackfillStep step = {table, index};
	RowSource source = storage_table_source(table);
	RowRange range = {0};
	Position start;

	source.id = SOURCE_TABLE_AS_OWNER;
	if (change->key != NULL)
	{
		Key key = key_from_stored(table, change->key);

		start = (Position){key.pk, key.sk};
		range.after = &start;
	}
	if (table->distributed)
		step.writer = entry_writer_begin(table, index);
	storage_read_range(table, &source, &range, backfill_item, &step);
	if (table->distributed)
		entry_writer_end(step.writer);

	if (step.last == NULL)
		finish_backfill(table, index);
	else
		queue_add(table, index,
				  (QueueEntry){QUEUE_BACKFILL, key_of_stored(table, step.last),
							   .amount = change->amount + step.items});
}

static int
maintain_global(Table *table, const SecondaryIndex *index, const List *changes)
{
	int64 deadline = monotonic_now() + BATCH_MILLISECONDS;
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo index task",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	int done = 0;

	while (done < list_length(changes) &&
		   (done < BATCH_MIN_CHANGES || monotonic_now() < deadline))
	{
		const QueueEntry *change = list_nth(changes, done++);

		if (change->kind == QUEUE_BACKFILL)
			backfill(table, index, change);
		else if (change->key == NULL)
			remove_stray(table, index, change->stale);
		else
			refresh_key(table, index, change->key, change->stale);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(outer);
	return done;
}

static int
maintain_distributed(Table *table, const SecondaryIndex *index,
					 const List *changes)
{
	bool began = distribution_begin_write(table, true);
	List *keyed = NIL;
	List *others = NIL;
	const ListCell *cell;
	int done;

	foreach(cell, changes)
	{
		const QueueEntry *change = lfirst(cell);

		if (change->kind == QUEUE_KEY && change->key != NULL)
			keyed = lappend(keyed, lfirst(cell));
		else
			others = lappend(others, lfirst(cell));
	}

	if (list_length(keyed) < BULK_MIN_CHANGES)
		done = maintain_global(table, index, changes);
	else
	{
		index_refresh_many(table, index, keyed);
		while (others != NIL)
			others = list_delete_first_n(others, maintain_global(table, index,
																 others));
		done = list_length(changes);
	}
	distribution_end_write(table, began);
	distribution_table_opened(table, RowExclusiveLock);
	return done;
}

int
index_apply(Table *table, const SecondaryIndex *index, List *changes)
{
	RoleSwitch outer = role_enter(table->owner);
	int done = list_length(changes);

	Assert(lock_is_held((LockId){LOCK_INDEX, index->id}, ExclusiveLock));
	Assert(ActiveSnapshotSet());

	if (index->kind == INDEX_COLLECTIONS)
		collections_apply(table, changes);
	else if (table->distributed)
		done = maintain_distributed(table, index, changes);
	else
		done = maintain_global(table, index, changes);
	role_leave(outer);
	return done;
}
