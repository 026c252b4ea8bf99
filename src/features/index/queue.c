/*
 * The index queue.
 *
 * Changes are queued from inside the access method, where SQL cannot run, so
 * this file uses the queue's relation directly, as for a system catalog.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "core/item/binary.h"
#include "core/task/schedule.h"
#include "core/util/invalidation.h"
#include "core/util/lock.h"
#include "core/util/role.h"
#include "features/index/commit.h"
#include "features/index/feature.h"
#include "features/index/progress.h"
#include "features/index/queue.h"

enum
{
	COLUMN_INDEX_ID,
	COLUMN_XID,
	COLUMN_QUEUED_AT,
	COLUMN_KIND,
	COLUMN_KEY,
	COLUMN_STALE_PK,
	COLUMN_STALE_SK,
	COLUMN_AMOUNT,
	COLUMN_LANE,
	COLUMN_COUNT
};

typedef struct QueueScan
{
	Relation queue;
	Relation order;
	int key_count;
	ScanKeyData keys[4];
	SysScanDesc scan;
} QueueScan;

/* Looking these up would cost more than most scans of the queue do. */
static Oid cached_queue;
static Oid cached_order;

static void
on_invalidation(Oid relid)
{
	if (relid == cached_queue || relid == cached_order || !OidIsValid(relid))
		cached_queue = cached_order = InvalidOid;
}

static Oid
cached_relid(Oid *cached, const char *name)
{
	invalidation_watch(on_invalidation);
	if (!OidIsValid(*cached))
		*cached = internal_relid(name);
	return *cached;
}

static Oid
queue_relid(void)
{
	return cached_relid(&cached_queue, "index_queue");
}

void
queue_add(const SecondaryIndex *index, int lane, QueueEntry change)
{
	Datum values[COLUMN_COUNT] = {
		[COLUMN_INDEX_ID] = Int64GetDatum(index->id),
		[COLUMN_XID] = UInt64GetDatum(
			U64FromFullTransactionId(GetTopFullTransactionId())),
		[COLUMN_QUEUED_AT] = TimestampTzGetDatum(GetCurrentTimestamp()),
		[COLUMN_KIND] = CharGetDatum((char) change.kind),
		[COLUMN_KEY] = PointerGetDatum(change.key),
		[COLUMN_STALE_PK] = change.stale ? bytes_to_datum(change.stale->pk) :
										   0,
		[COLUMN_STALE_SK] = change.stale ? bytes_to_datum(change.stale->sk) :
										   0,
		[COLUMN_AMOUNT] = Int64GetDatum(change.amount),
		[COLUMN_LANE] = Int16GetDatum((int16) lane),
	};
	bool nulls[COLUMN_COUNT] = {
		[COLUMN_KEY] = change.key == NULL,
		[COLUMN_STALE_PK] = change.stale == NULL,
		[COLUMN_STALE_SK] = change.stale == NULL,
	};
	Relation queue = table_open(queue_relid(), RowExclusiveLock);

	CatalogTupleInsert(queue, heap_form_tuple(RelationGetDescr(queue), values,
											  nulls));
	table_close(queue, NoLock);
	commit_note_change(index->id, lane);
	task_wake_at_commit(&index_task);
}

static QueueScan
scan_open(void)
{
	Relation queue = table_open(queue_relid(), AccessShareLock);

	return (QueueScan){queue, index_open(cached_relid(&cached_order,
													  "index_queue_order"),
										 AccessShareLock)};
}

static void
scan_where(QueueScan *scan, int column, StrategyNumber strategy,
		   RegProcedure function, Datum value)
{
	ScanKeyInit(&scan->keys[scan->key_count++], (AttrNumber) (column + 1),
				strategy, function, value);
}

static void
scan_begin(QueueScan *scan, Snapshot snapshot)
{
	scan->scan = systable_beginscan_ordered(scan->queue, scan->order, snapshot,
											scan->key_count, scan->keys);
}

static void
scan_end(QueueScan *scan)
{
	systable_endscan_ordered(scan->scan);
	scan->key_count = 0;
}

static void
scan_close(QueueScan *scan)
{
	index_close(scan->order, AccessShareLock);
	table_close(scan->queue, AccessShareLock);
}

static void
scan_where_index(QueueScan *scan, int64 index_id)
{
	scan_where(scan, COLUMN_INDEX_ID, BTEqualStrategyNumber, F_INT8EQ,
			   Int64GetDatum(index_id));
}

static void
scan_where_lane(QueueScan *scan, int64 index_id, int lane)
{
	scan_where_index(scan, index_id);
	scan_where(scan, COLUMN_LANE, BTEqualStrategyNumber, F_INT2EQ,
			   Int16GetDatum((int16) lane));
}

static void
scan_where_within(QueueScan *scan, QueueSpan span)
{
	scan_where_lane(scan, span.index_id, span.lane);
	if (span.since != 0)
	{
		scan_where(scan, COLUMN_XID, BTEqualStrategyNumber, F_XID8EQ,
				   UInt64GetDatum(span.first_xid));
		scan_where(scan, COLUMN_QUEUED_AT, BTGreaterEqualStrategyNumber,
				   F_TIMESTAMPTZ_GE, TimestampTzGetDatum(span.since));
		return;
	}
	scan_where(scan, COLUMN_XID, BTGreaterEqualStrategyNumber, F_XID8GE,
			   UInt64GetDatum(span.first_xid));
	scan_where(scan, COLUMN_XID, BTLessStrategyNumber, F_XID8LT,
			   UInt64GetDatum(span.end_xid));
}

static QueueEntry *
change_from_row(Relation queue, HeapTuple row)
{
	QueueEntry *change = palloc0(sizeof(QueueEntry));
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];

	heap_deform_tuple(row, RelationGetDescr(queue), values, nulls);
	change->kind = (unsigned char) DatumGetChar(values[COLUMN_KIND]);
	change->amount = DatumGetInt64(values[COLUMN_AMOUNT]);
	change->lane = DatumGetInt16(values[COLUMN_LANE]);
	change->xid = DatumGetUInt64(values[COLUMN_XID]);
	change->queued_at = DatumGetTimestampTz(values[COLUMN_QUEUED_AT]);
	change->row = row->t_self;
	if (!nulls[COLUMN_KEY])
		change->key = DatumGetJsonbPCopy(values[COLUMN_KEY]);
	if (!nulls[COLUMN_STALE_PK] && !nulls[COLUMN_STALE_SK])
	{
		Location *stale = palloc(sizeof(Location));

		*stale = (Location){bytes_from_datum(values[COLUMN_STALE_PK]),
							bytes_from_datum(values[COLUMN_STALE_SK])};
		change->stale = stale;
	}
	return change;
}

/* Returns false if the visitor stopped the read. */
static bool
read_changes(QueueScan *scan, Snapshot snapshot, QueueVisitor visit,
			 void *context, MemoryContext scratch)
{
	HeapTuple row;
	bool more = true;

	scan_begin(scan, snapshot);
	while (more &&
		   (row = systable_getnext_ordered(scan->scan, ForwardScanDirection)))
	{
		MemoryContext outer = MemoryContextSwitchTo(
			scratch ? scratch : CurrentMemoryContext);

		CHECK_FOR_INTERRUPTS();
		more = visit(change_from_row(scan->queue, row), context);
		MemoryContextSwitchTo(outer);
		if (scratch != NULL)
			MemoryContextReset(scratch);
	}
	scan_end(scan);
	return more;
}

void
queue_read(QueueSpan span, Snapshot snapshot, QueueVisitor visit,
		   void *context)
{
	QueueScan scan = scan_open();

	scan_where_within(&scan, span);
	(void) read_changes(&scan, snapshot, visit, context, NULL);
	scan_close(&scan);
}

/* A busy queue is mostly dead rows, which lie below their lanes' floors. */
void
queue_skim(int64 index_id, QueueSkim which, Snapshot snapshot,
		   QueueVisitor visit, void *context)
{
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext,
												  "dynamo task",
												  ALLOCSET_DEFAULT_SIZES);
	QueueScan scan = scan_open();
	IndexProgress progress;
	bool has_floors = which == SKIM_UNAPPLIED &&
					  index_progress_copy(index_id, &progress);
	bool more = true;
	int lane = 0;

	for (; more && has_floors && lane < CHANGE_LANES; lane++)
	{
		QueuePlace floor = progress.lanes[lane].floor;

		if (floor.queued_at != 0)
		{
			scan_where_within(&scan,
							  (QueueSpan){index_id, lane, floor.xid,
										  floor.xid + 1, floor.queued_at});
			more = read_changes(&scan, snapshot, visit, context, scratch);
			floor.xid++;
		}
		if (!more)
			break;
		scan_where_within(&scan, (QueueSpan){index_id, lane, floor.xid,
											 PG_UINT64_MAX});
		more = read_changes(&scan, snapshot, visit, context, scratch);
	}
	if (more)
	{
		scan_where_index(&scan, index_id);
		scan_where(&scan, COLUMN_LANE, BTGreaterEqualStrategyNumber, F_INT2GE,
				   Int16GetDatum((int16) lane));
		(void) read_changes(&scan, snapshot, visit, context, scratch);
	}
	scan_close(&scan);
	MemoryContextDelete(scratch);
}

QueueEntry *
queue_newest(int64 index_id, int lane, Snapshot snapshot)
{
	QueueScan scan = scan_open();
	QueueEntry *change = NULL;
	HeapTuple row;

	scan_where_lane(&scan, index_id, lane);
	scan_begin(&scan, snapshot);
	if ((row = systable_getnext_ordered(scan.scan, BackwardScanDirection)))
		change = change_from_row(scan.queue, row);
	scan_end(&scan);
	scan_close(&scan);
	return change;
}

int64
queue_count(int64 index_id, int lane, Snapshot snapshot, int64 at_most)
{
	QueueScan scan = scan_open();
	int64 count = 0;

	scan_where_lane(&scan, index_id, lane);
	scan_begin(&scan, snapshot);
	while (count < at_most &&
		   systable_getnext_ordered(scan.scan, ForwardScanDirection) != NULL)
		count++;
	scan_end(&scan);
	scan_close(&scan);
	return count;
}

/*
 * The scan jumps from one index's newest row to the next index's.  Dead rows
 * count, because otherwise the scan would have to step over every one that an
 * old snapshot keeps.
 */
List *
queue_index_ids(MemoryContext memory)
{
	QueueScan scan = scan_open();
	List *ids = NIL;
	int64 below = PG_INT64_MAX;

	for (;;)
	{
		MemoryContext outer;
		HeapTuple row;
		bool is_null;

		scan_where(&scan, COLUMN_INDEX_ID, BTLessStrategyNumber, F_INT8LT,
				   Int64GetDatum(below));
		scan_begin(&scan, SnapshotAny);
		row = systable_getnext_ordered(scan.scan, BackwardScanDirection);
		if (row != NULL)
			below = DatumGetInt64(heap_getattr(row, COLUMN_INDEX_ID + 1,
											   RelationGetDescr(scan.queue),
											   &is_null));
		scan_end(&scan);
		if (row == NULL)
			break;
		outer = MemoryContextSwitchTo(memory);
		ids = lappend(ids,
					  memcpy(palloc(sizeof(int64)), &below, sizeof(int64)));
		MemoryContextSwitchTo(outer);
	}
	scan_close(&scan);
	return ids;
}

void
queue_lock(int64 index_id)
{
	lock_acquire((LockId){LOCK_INDEX, index_id}, ExclusiveLock);
}

void
queue_unlock(int64 index_id)
{
	lock_release((LockId){LOCK_INDEX, index_id}, ExclusiveLock);
}

void
queue_remove(const List *changes)
{
	Relation queue = table_open(queue_relid(), RowExclusiveLock);
	const ListCell *cell;

	foreach(cell, changes)
		CatalogTupleDelete(queue, &((QueueEntry *) lfirst(cell))->row);
	table_close(queue, NoLock);
}

static bool
remove_any(QueueEntry *change, void *queue)
{
	CatalogTupleDelete(queue, &change->row);
	return true;
}

static bool
remove_unless_backfill(QueueEntry *change, void *queue)
{
	return queue_entry_is_backfill(change) || remove_any(change, queue);
}

/*
 * Uses the latest snapshot at any isolation level, since a change that was
 * left behind would stay in the queue for ever.
 */
void
queue_clear(int64 index_id, bool keep_backfill)
{
	Relation queue;
	Snapshot snapshot;

	queue_lock(index_id);
	queue = table_open(queue_relid(), RowExclusiveLock);
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	queue_skim(index_id, SKIM_ALL, snapshot,
			   keep_backfill ? remove_unless_backfill : remove_any, queue);
	UnregisterSnapshot(snapshot);
	table_close(queue, NoLock);
}
