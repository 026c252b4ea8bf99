/*
 * Carries out the queue's tasks.
 *
 * A task says only that a key is dirty, and where its entry used to be.  We
 * make the index agree with the item as we see it now.  Any change that we
 * cannot see has a task that we cannot see either, and that task names the
 * place which we are about to fill.  So order does not matter, and doing a
 * task twice does no harm.  A backfill is safe for the same reason, as long as
 * no other batch finishes such a task between our read and our write: hence
 * the index's lock.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"

#include "core/store/range.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/distribution.h"
#include "core/table/keys.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/index/apply.h"
#include "features/index/bulk.h"
#include "features/index/collections.h"
#include "features/index/queue.h"
#include "features/index/rows.h"

/* Large items cut a batch short, so that other indexes get their turns. */
#define BATCH_MILLISECONDS 100
#define BATCH_MIN_TASKS 2

/* Fewer keys are not worth a statement on every shard. */
#define BULK_MIN_TASKS 16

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

/* Since the row was found to be a stray, an item may have taken its place. */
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

/* Each step queues the next, so a backfill resumes like any other task. */
static void
backfill(Table *table, const SecondaryIndex *index, const QueueEntry *task)
{
	BackfillStep step = {table, index};
	RowSource source = storage_table_source(table);
	RowRange range = {0};
	Position start;

	source.id = SOURCE_TABLE_AS_OWNER;
	if (task->key != NULL)
	{
		Key key = key_from_stored(table, task->key);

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
							   .amount = task->amount + step.items});
}

static int
maintain_global(Table *table, const SecondaryIndex *index, const List *tasks)
{
	int64 deadline = monotonic_now() + BATCH_MILLISECONDS;
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo index task",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	int done = 0;

	while (done < list_length(tasks) &&
		   (done < BATCH_MIN_TASKS || monotonic_now() < deadline))
	{
		const QueueEntry *task = list_nth(tasks, done++);

		if (task->kind == QUEUE_BACKFILL)
			backfill(table, index, task);
		else if (task->key == NULL)
			remove_stray(table, index, task->stale);
		else
			refresh_key(table, index, task->key, task->stale);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(outer);
	return done;
}

static int
maintain_distributed(Table *table, const SecondaryIndex *index,
					 const List *tasks)
{
	bool began = distribution->begin_write(true);
	List *keyed = NIL;
	List *others = NIL;
	const ListCell *cell;
	int done;

	foreach(cell, tasks)
	{
		const QueueEntry *task = lfirst(cell);

		if (task->kind == QUEUE_KEY && task->key != NULL)
			keyed = lappend(keyed, lfirst(cell));
		else
			others = lappend(others, lfirst(cell));
	}

	if (list_length(keyed) < BULK_MIN_TASKS)
		done = maintain_global(table, index, tasks);
	else
	{
		index_refresh_many(table, index, keyed);
		while (others != NIL)
			others = list_delete_first_n(others, maintain_global(table, index,
																 others));
		done = list_length(tasks);
	}
	distribution->end_write(began);
	distribution->table_opened(table, RowExclusiveLock);
	return done;
}

int
index_apply(Table *table, const SecondaryIndex *index, List *tasks)
{
	RoleSwitch outer = role_enter(table->owner);
	int done = list_length(tasks);

	if (index->kind == INDEX_COLLECTIONS)
		collections_apply(table, tasks);
	else if (table->distributed)
		done = maintain_distributed(table, index, tasks);
	else
		done = maintain_global(table, index, tasks);
	role_leave(outer);
	return done;
}
