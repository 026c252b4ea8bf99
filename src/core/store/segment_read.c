/*
 * Reads one segment of a local table, under its grants and policies.
 *
 * Where no policy applies and the user may select the whole table, the rows
 * come straight from the partitions.  Otherwise the btrees only supply the
 * segment's partition keys, and SQL reads those keys' rows, a batch at a time.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/store/direct_partition.h"
#include "core/store/read_barrier.h"
#include "core/store/segment_read.h"
#include "core/store/segment_scan.h"
#include "core/util/statement.h"

/*
 * A batch descends each partition's btree for each key.  With fewer segments
 * than this, it costs less for SQL to step over the other segments' rows.
 */
#define BATCHES_MIN_SEGMENTS 16

#define FIRST_BATCH_KEYS 16
#define BATCH_MAX_KEYS 512

static bool
read_directly(const Table *table, const RowRange *range, RangeChunk *whole)
{
	SegmentScan *scan = segment_scan_begin(table, whole->source, range);
	Jsonb *item;

	if (scan == NULL)
		return false;
	read_barrier_await(whole->source->relid, range->snapshot);

	/* The visitor of a global index may read its table with this snapshot. */
	PushActiveSnapshot(range->snapshot);
	while (!whole->stopped && (item = segment_scan_next_item(scan)) != NULL)
		whole->stopped = !whole->visit(item, whole->context);
	PopActiveSnapshot();
	segment_scan_end(scan);
	return true;
}

/* Returns an array, in this memory, of the scan's next keys up to a limit. */
static ArrayType *
next_batch(SegmentScan *scan, Oid type, int limit, MemoryContext memory)
{
	ArrayBuildState *keys = initArrayResult(type, memory, false);
	Datum pk;

	while (keys->nelems < limit && segment_scan_next_key(scan, &pk))
	{
		accumArrayResult(keys, pk, false, type, memory);
		pfree(DatumGetPointer(pk));
	}
	return DatumGetArrayTypeP(makeMdArrayResult(keys, keys->nelems > 0,
												&keys->nelems, &(int){1},
												memory, false));
}

/* Runs at least one statement, so that privileges are always checked. */
static void
read_batches(Table *table, SegmentScan *scan, Snapshot snapshot,
			 RangeChunk *whole)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo segment keys",
												 ALLOCSET_DEFAULT_SIZES);
	bool more = true;

	for (int limit = FIRST_BATCH_KEYS; more && !whole->stopped;
		 limit = Min(2 * limit, BATCH_MAX_KEYS))
	{
		ArrayType *keys = next_batch(scan, whole->source->partition_type,
									 limit, memory);
		RowRange batch = {.partitions = keys, .snapshot = snapshot};

		more = ArrayGetNItems(ARR_NDIM(keys), ARR_DIMS(keys)) == limit;
		storage_read_chunk(table, &batch, whole);
		MemoryContextReset(memory);
	}
	MemoryContextDelete(memory);
}

static bool
read_by_keys(Table *table, const RowRange *range, RangeChunk *whole)
{
	const Position *after = range->after;
	Position after_collection = {after ? after->partition : 0};
	RowRange later = *range;
	SegmentScan *scan;

	later.after = &after_collection;
	scan = segment_scan_begin(table, whole->source, &later);
	if (scan == NULL)
		return false;

	/* In a batch, the btree could not start in the middle of a collection. */
	if (after != NULL)
	{
		RowRange rest = {.keyed = true,
						 .partition = after->partition,
						 .after = after,
						 .snapshot = range->snapshot};

		/* A keyed statement may leave this wait to its caller. */
		storage_read_chunk(table, &rest, whole);
		read_barrier_await(whole->source->relid, range->snapshot);
	}
	read_batches(table, scan, range->snapshot, whole);
	segment_scan_end(scan);
	return true;
}

bool
segment_read(Table *table, const RowRange *range, RangeChunk *whole)
{
	if (direct_partition_is_allowed(whole->source->relid, ACCESS_READ))
		return read_directly(table, range, whole);
	return range->total_segments >= BATCHES_MIN_SEGMENTS &&
		   read_by_keys(table, range, whole);
}
