/*
 * Fills a new global index from the items that its table already has.
 *
 * Each lane's items are a backfill of their own, which is one row of the
 * queue. A step handles some items under the lane's lock, and replaces the row
 * with one that says where to go on.  So workers fill several lanes at once,
 * and a backfill resumes after a restart.
 */
#include "postgres.h"

#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "core/store/range.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/distribution.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/index/backfill.h"
#include "features/index/bulk.h"
#include "features/index/lane.h"
#include "features/index/queue.h"
#include "features/index/rows.h"

#define STEP_ITEMS 500
#define STEP_BYTES (4 * 1024 * 1024)

typedef struct BackfillStep
{
	Table *table;
	const SecondaryIndex *index;
	int64 deadline;
	EntryWriter *writer; /* for a distributed table */
	int items;
	int64 bytes;
	const Jsonb *last; /* set if the step filled up */
} BackfillStep;

void
backfill_start(const SecondaryIndex *index)
{
	queue_add(index, LANE_BACKFILL(LANE_WHOLE), (QueueEntry){QUEUE_BACKFILL});
}

/* Returns the backfill's rows, at most one for each lane. */
static List *
read_rows(int64 index_id)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	List *rows = NIL;

	for (int lane = 0; lane < CHANGE_LANES; lane++)
	{
		QueueEntry *row = queue_newest(index_id, LANE_BACKFILL(lane),
									   snapshot);

		if (row != NULL)
			rows = lappend(rows, row);
	}
	UnregisterSnapshot(snapshot);
	return rows;
}

bool
backfill_is_queued(int64 index_id)
{
	return read_rows(index_id) != NIL;
}

static int
lane_filled_by(const QueueEntry *row)
{
	return row->lane - LANE_BACKFILL(0);
}

static bool
fill_item(const Jsonb *item, void *context)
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
	if (++step->items < STEP_ITEMS && step->bytes < STEP_BYTES &&
		(step->writer != NULL || monotonic_now() < step->deadline))
		return true;
	step->last = item;
	return false;
}

static void
fill(BackfillStep *step, const QueueEntry *row)
{
	Table *table = step->table;
	RowSource source = storage_table_source(table);
	RowRange range = {0};
	Position start;

	source.id = SOURCE_TABLE_AS_OWNER;
	if (row->key != NULL)
	{
		Key key = key_from_stored(table, row->key);

		start = (Position){key.pk, key.sk};
		range.after = &start;
	}
	if (lane_filled_by(row) != LANE_WHOLE)
	{
		range.segment = lane_filled_by(row);
		range.total_segments = KEY_LANES;
	}

	if (table->distributed)
	{
		bool began = distribution_begin_write(table, true);

		step->writer = entry_writer_begin(table, step->index);
		storage_read_range(table, &source, &range, fill_item, step);
		entry_writer_end(step->writer);
		distribution_end_write(table, began);
		distribution_table_opened(table, RowExclusiveLock);
		return;
	}
	range.snapshot = RegisterSnapshot(GetActiveSnapshot());
	storage_read_range(table, &source, &range, fill_item, step);
	UnregisterSnapshot(range.snapshot);
}

static void
advance(BackfillStep *step, const QueueEntry *row)
{
	RoleSwitch outer = role_enter(step->table->owner);
	QueueEntry next = {QUEUE_BACKFILLED};

	PushActiveSnapshot(GetTransactionSnapshot());
	fill(step, row);
	PopActiveSnapshot();
	role_leave(outer);

	next.amount = row->amount + step->items;
	if (step->last != NULL)
	{
		next.kind = QUEUE_BACKFILL;
		next.key = key_of_stored(step->table, step->last);
	}
	queue_add(step->index, row->lane, next);
}

static void
divide(const BackfillStep *step, const QueueEntry *whole)
{
	for (int lane = 0; lane < KEY_LANES; lane++)
		queue_add(step->index, LANE_BACKFILL(lane),
				  (QueueEntry){QUEUE_BACKFILL, whole->key,
							   .amount = lane == 0 ? whole->amount : 0});
}

/* Returns false if another batch has the lane, or has just finished it. */
static bool
try_step(BackfillStep *step, const QueueEntry *seen)
{
	int lane = lane_filled_by(seen);
	bool divides = lane == LANE_WHOLE && !step->table->distributed;
	int64 id = step->index->id;
	QueueEntry *row;

	/* Dividing writes no entry, so any one lock will do. */
	if (!lane_try_lock(step->table, id, divides ? 0 : lane))
		return false;
	PushActiveSnapshot(GetLatestSnapshot());
	row = queue_newest(id, seen->lane, GetActiveSnapshot());
	PopActiveSnapshot();
	if (row == NULL || row->kind != QUEUE_BACKFILL)
		return false;
	if (divides)
		divide(step, row);
	else
		advance(step, row);
	queue_remove(list_make1(row));
	return true;
}

static bool
try_to_finish(const Table *table, const SecondaryIndex *index)
{
	Json *definition;
	List *rows;

	if (!lane_try_lock(table, index->id, 0) ||
		(rows = read_rows(index->id)) == NIL)
		return false;
	queue_remove(rows);

	LockRelationOid(table->relid, ShareUpdateExclusiveLock);
	table = catalog_find_relation(table->relid);
	definition = definition_copy(table);
	json_set(index_find_definition(definition, GLOBAL_INDEXES,
								   str_from_cstring(index->name)),
			 "Backfilling", NULL);
	(void) catalog_row_update(table, definition);
	return true;
}

static int
compare_progress(const ListCell *a, const ListCell *b)
{
	int64 left = ((const QueueEntry *) lfirst(a))->amount;
	int64 right = ((const QueueEntry *) lfirst(b))->amount;

	return (left > right) - (left < right);
}

/* The lanes keep abreast, so that they read the same pages of the table. */
bool
backfill_step(Table *table, const SecondaryIndex *index, int64 deadline)
{
	BackfillStep step = {table, index, deadline};
	List *rows = read_rows(index->id);
	bool has_steps = false;
	const ListCell *cell;

	list_sort(rows, compare_progress);
	foreach(cell, rows)
	{
		const QueueEntry *row = lfirst(cell);

		has_steps |= row->kind == QUEUE_BACKFILL;
		if (row->kind == QUEUE_BACKFILL && try_step(&step, row))
			return true;
	}
	return rows != NIL && !has_steps && try_to_finish(table, index);
}
