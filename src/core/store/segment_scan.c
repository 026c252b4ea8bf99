/*
 * Finds one segment's rows in the partitions' btrees, in key order.
 *
 * The executor would fetch each row from the heap before it tested the row's
 * segment.  This file tests the index tuple instead, and opens only the
 * partitions that overlap the segment.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/nbtree.h"
#include "access/relscan.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "core/store/direct_partition.h"
#include "core/store/segment.h"
#include "core/store/segment_leaf.h"
#include "core/store/segment_scan.h"
#include "core/table/names.h"
#include "core/util/compat.h"

/*
 * After this many tuples of one partition key, a new descent of the btree is
 * likely to cost less than stepping over the rest.
 */
#define TUPLES_BEFORE_DESCENT 128

/* Where a partition's next tuple comes from. */
typedef enum Stage
{
	STAGE_COLLECTION,	/* an index scan of the rest of one partition key */
	STAGE_FIRST_LEAF,	/* an index scan of later keys, to its page's end */
	STAGE_LATER_LEAVES, /* segment_leaf_read() */
	STAGE_DONE
} Stage;

typedef struct PartitionScan
{
	Relation heap;
	Relation index;
	AttrNumber item_column;
	TupleTableSlot *row;

	Stage stage;
	IndexScanDesc tuples; /* its xs_heaptid is the current tuple's row */
	Datum start;		  /* a copy of the pk in the scan keys, or 0 */
	SegmentLeaf *leaf;
	int matches_taken;
	Datum pk; /* of the current tuple */
} PartitionScan;

struct SegmentScan
{
	const RowSource *source;
	const RowRange *range;
	List *partitions;
	binaryheap *unfinished; /* the partition with the least pk comes first */
	bool first_is_used;		/* that partition must advance before it is read */
};

static void
init_scan_key(ScanKey key, Relation index, int column, StrategyNumber strategy,
			  Datum value)
{
	Oid type = index->rd_opcintype[column];
	Oid test = get_opfamily_member(index->rd_opfamily[column], type, type,
								   (int16) strategy);

	ScanKeyEntryInitialize(key, 0, (AttrNumber) (column + 1), strategy,
						   InvalidOid, index->rd_indcollation[column],
						   get_opcode(test), value);
}

/*
 * Starts the partition's index scan again.  With no pk, it reads everything.
 * With a pk alone, it reads the later partition keys.  With a sort key too, it
 * reads the rest of that one partition key.
 */
static void
seek(const SegmentScan *scan, PartitionScan *partition, Datum pk, Datum sort)
{
	Datum previous = partition->start;
	ScanKeyData keys[2];
	int count = 0;

	partition->start = pk ? datumCopy(pk, false, -1) : 0;
	partition->stage = sort ? STAGE_COLLECTION : STAGE_FIRST_LEAF;
	partition->leaf->count = 0;
	if (partition->tuples != NULL)
		index_endscan(partition->tuples);
	if (previous != 0)
		pfree(DatumGetPointer(previous));

	if (sort != 0)
	{
		init_scan_key(&keys[count++], partition->index, 0,
					  BTEqualStrategyNumber, partition->start);
		init_scan_key(&keys[count++], partition->index, 1,
					  BTGreaterStrategyNumber, sort);
	}
	else if (pk != 0)
		init_scan_key(&keys[count++], partition->index, 0,
					  BTGreaterStrategyNumber, partition->start);
	partition->tuples = index_scan_begin(partition->heap, partition->index,
										 scan->range->snapshot, count);
	partition->tuples->xs_want_itup = true;
	index_rescan(partition->tuples, keys, count, NULL, 0);
}

/* Takes a tuple from the index scan.  Returns true if it is the segment's. */
static bool
step_index_scan(const SegmentScan *scan, PartitionScan *partition)
{
	IndexScanDesc tuples = partition->tuples;
	bool is_null;

	if (index_getnext_tid(tuples, ForwardScanDirection) == NULL)
	{
		if (partition->stage == STAGE_COLLECTION)
			seek(scan, partition, partition->start, 0);
		else
			partition->stage = STAGE_DONE;
		return false;
	}
	if (partition->stage == STAGE_FIRST_LEAF &&
		segment_leaf_ends(tuples, &partition->leaf->next))
		partition->stage = STAGE_LATER_LEAVES;

	partition->pk = index_getattr(tuples->xs_itup, 1, tuples->xs_itupdesc,
								  &is_null);
	return !is_null &&
		   segment_of_key(scan->source->partition_type, partition->pk,
						  scan->range->total_segments) == scan->range->segment;
}

/* Takes the leaf's next match and returns true, or moves to a later leaf. */
static bool
step_leaves(const SegmentScan *scan, PartitionScan *partition)
{
	SegmentLeaf *leaf = partition->leaf;

	if (partition->matches_taken < leaf->count)
	{
		int match = partition->matches_taken++;

		segment_leaf_prefetch(leaf, partition->heap, match);
		partition->tuples->xs_heaptid = leaf->matches[match].row;
		partition->pk = segment_leaf_pk(leaf, match);
		return true;
	}
	if (leaf->next == P_NONE)
	{
		partition->stage = STAGE_DONE;
		return false;
	}
	segment_leaf_read(leaf, partition->tuples, scan->source->partition_type,
					  scan->range);
	partition->matches_taken = 0;
	if (leaf->foreign_pk != 0)
		seek(scan, partition, leaf->foreign_pk, 0);
	return false;
}

/* Moves to the segment's next index tuple.  Returns false if there is none. */
static bool
advance(const SegmentScan *scan, PartitionScan *partition)
{
	while (partition->stage != STAGE_DONE)
	{
		CHECK_FOR_INTERRUPTS();
		if (partition->stage == STAGE_LATER_LEAVES ?
				step_leaves(scan, partition) :
				step_index_scan(scan, partition))
			return true;
	}
	return false;
}

static int
compare_keys(const PartitionScan *partition, Datum a, Datum b)
{
	return DatumGetInt32(
		FunctionCall2Coll(index_getprocinfo(partition->index, 1, BTORDER_PROC),
						  partition->index->rd_indcollation[0], a, b));
}

/* A binaryheap puts its greatest node first, so this order is reversed. */
static int
compare_partitions(Datum a, Datum b, void *unused)
{
	const PartitionScan *first = (PartitionScan *) DatumGetPointer(a);
	const PartitionScan *second = (PartitionScan *) DatumGetPointer(b);

	return compare_keys(first, second->pk, first->pk);
}

static PartitionScan *
first_partition(const SegmentScan *scan)
{
	if (binaryheap_empty(scan->unfinished))
		return NULL;
	return (PartitionScan *) DatumGetPointer(
		binaryheap_first(scan->unfinished));
}

/* Returns the partition that is on the segment's next index tuple, or NULL. */
static PartitionScan *
next_tuple(SegmentScan *scan)
{
	PartitionScan *first = first_partition(scan);

	if (first != NULL && scan->first_is_used)
	{
		if (advance(scan, first))
			binaryheap_replace_first(scan->unfinished, PointerGetDatum(first));
		else
			(void) binaryheap_remove_first(scan->unfinished);
	}
	scan->first_is_used = true;
	return first_partition(scan);
}

Jsonb *
segment_scan_next_item(SegmentScan *scan)
{
	PartitionScan *partition;

	while ((partition = next_tuple(scan)) != NULL)
	{
		bool is_null;
		Datum item;

		if (!index_fetch_heap(partition->tuples, partition->row))
			continue;
		item = slot_getattr(partition->row, partition->item_column, &is_null);
		if (!is_null)
			return DatumGetJsonbPCopy(item);
	}
	return NULL;
}

bool
segment_scan_next_key(SegmentScan *scan, Datum *pk)
{
	PartitionScan *partition = first_partition(scan);

	if (partition == NULL)
		return false;
	*pk = PointerGetDatum(PG_DETOAST_DATUM_COPY(partition->pk));

	/* A key is in one partition, so no other has tuples of it to pass. */
	for (int repeats = 0; advance(scan, partition); repeats++)
	{
		if (compare_keys(partition, partition->pk, *pk) != 0)
		{
			binaryheap_replace_first(scan->unfinished,
									 PointerGetDatum(partition));
			return true;
		}
		if (repeats == TUPLES_BEFORE_DESCENT)
			seek(scan, partition, *pk, 0);
	}
	(void) binaryheap_remove_first(scan->unfinished);
	return true;
}

static bool
index_column_is(Relation index, int column, Oid type)
{
	return TupleDescAttr(RelationGetDescr(index), column)->atttypid == type &&
		   index->rd_opcintype[column] == type &&
		   index->rd_indoption[column] == 0;
}

static bool
index_fits(const PartitionScan *partition, const RowSource *source)
{
	Relation index = partition->index;

	return index->rd_rel->relam == BTREE_AM_OID &&
		   index->rd_index->indisvalid &&
		   index->rd_index->indnkeyatts == (source->sort_key ? 2 : 1) &&
		   index->rd_index->indkey.values[0] ==
			   get_attnum(RelationGetRelid(partition->heap), "pk") &&
		   index_column_is(index, 0, source->partition_type) &&
		   (!source->sort_key || index_column_is(index, 1, source->sort_type));
}

/* Returns InvalidOid if the partition lacks the source's btree. */
static Oid
find_index(const Table *table, const RowSource *source, Relation partition)
{
	Oid parent_index;

	if (source->index_suffix == NULL)
		return relation_primary_key(partition);
	parent_index = get_relname_relid(derived_name(table->name,
												  source->index_suffix),
									 get_rel_namespace(source->relid));
	return OidIsValid(parent_index) ?
			   index_get_partition(partition, parent_index) :
			   InvalidOid;
}

/* Adds a partition to the scan.  Returns false if only SQL can read it. */
static bool
open_partition(SegmentScan *scan, const Table *table, Oid relid)
{
	PartitionScan *partition = palloc0(sizeof(PartitionScan));
	Oid index;

	partition->heap = table_open(relid, AccessShareLock);
	scan->partitions = lappend(scan->partitions, partition);
	partition->item_column = get_attnum(relid, "item");
	if (partition->heap->rd_rel->relkind != RELKIND_RELATION ||
		get_atttype(relid, partition->item_column) != JSONBOID)
		return false;

	index = find_index(table, scan->source, partition->heap);
	if (!OidIsValid(index))
		return false;
	partition->index = index_open(index, AccessShareLock);
	return index_fits(partition, scan->source);
}

/* Returns the OIDs of the partitions that overlap the range's segment. */
static List *
overlapping_partitions(Relation parent, const RowRange *range)
{
	PartitionDesc parts = RelationGetPartitionDesc(parent, true);
	int modulus = parts->nparts > 0 ? parts->boundinfo->nindexes : 0;
	List *relids = NIL;

	for (int remainder = 0; remainder < modulus; remainder++)
	{
		int number = parts->boundinfo->indexes[remainder];

		if (number >= 0 &&
			segment_overlaps(range->segment, range->total_segments, modulus,
							 remainder))
			relids = list_append_unique_oid(relids, parts->oids[number]);
	}
	return relids;
}

static bool
open_partitions(SegmentScan *scan, const Table *table)
{
	Relation parent = table_open(scan->source->relid, AccessShareLock);
	bool usable = relation_is_hashed_by(parent, scan->source->partition_type);
	List *relids = usable ? overlapping_partitions(parent, scan->range) : NIL;

	table_close(parent, NoLock);
	for (int i = 0; usable && i < list_length(relids); i++)
		usable = open_partition(scan, table, list_nth_oid(relids, i));
	return usable;
}

SegmentScan *
segment_scan_begin(const Table *table, const RowSource *source,
				   const RowRange *range)
{
	SegmentScan *scan = palloc(sizeof(SegmentScan));
	Position after = range->after ? *range->after : (Position){0};
	ListCell *cell;

	Assert(range->snapshot != InvalidSnapshot);
	*scan = (SegmentScan){source, range};
	if (!open_partitions(scan, table))
	{
		segment_scan_end(scan);
		return NULL;
	}

	scan->unfinished = binaryheap_allocate(list_length(scan->partitions),
										   compare_partitions, NULL);
	foreach(cell, scan->partitions)
	{
		PartitionScan *partition = lfirst(cell);

		partition->row = table_slot_create(partition->heap, NULL);
		partition->leaf = palloc(sizeof(SegmentLeaf));
		partition->leaf->next_buffer = InvalidBuffer;
		seek(scan, partition, after.partition,
			 source->sort_key ? after.sort : 0);
		if (advance(scan, partition))
			binaryheap_add(scan->unfinished, PointerGetDatum(partition));
	}
	return scan;
}

void
segment_scan_end(SegmentScan *scan)
{
	ListCell *cell;

	foreach(cell, scan->partitions)
	{
		PartitionScan *partition = lfirst(cell);

		if (partition->tuples != NULL)
		{
			index_endscan(partition->tuples);
			ExecDropSingleTupleTableSlot(partition->row);
		}
		if (partition->index != NULL)
			index_close(partition->index, NoLock);
		table_close(partition->heap, NoLock);
	}
}
