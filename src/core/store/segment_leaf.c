/*
 * Picks one segment's tuples out of a btree's leaf pages.
 *
 * A segment rejects most tuples, and index_getnext_tid() costs more for each
 * than its hash does.  So once an index scan has found the first page, this
 * file follows the right links, by the rules of nbtree's own forward scan (see
 * access/nbtree/README).  It reads a whole page and its link under one lock,
 * so a split can neither hide a tuple nor repeat one.  It keeps no pin, which
 * is safe with an MVCC snapshot: that snapshot also keeps a deleted page from
 * being reused.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "pgstat.h"
#include "storage/buf_internals.h"
#include "storage/predicate.h"

#include "core/store/segment.h"
#include "core/store/segment_leaf.h"
#include "core/util/compat.h"

/* How far ahead to fetch heap pages, and how much of the next row. */
#define PREFETCH_PAGES 4
#define PREFETCH_ROW_BYTES 256

#define CACHE_LINE_BYTES 64

/* GCC drops a call that only prefetches, unless it is inlined. */
static pg_attribute_always_inline void
prefetch_bytes(const char *start, int count)
{
	for (int i = 0; i < count; i += CACHE_LINE_BYTES)
		__builtin_prefetch(start + i);
}

bool
segment_leaf_ends(IndexScanDesc scan, BlockNumber *next)
{
	const BTScanPosData *position = &((BTScanOpaque) scan->opaque)->currPos;

	*next = position->nextPage;
	return position->itemIndex == position->lastItem;
}

/* Copies a key to the end of leaf->keys, and returns its offset there. */
static uint16
keep_key(SegmentLeaf *leaf, Datum pk, Size *used)
{
	Size offset = *used;
	Size size = VARSIZE_ANY(DatumGetPointer(pk));

	memcpy(leaf->keys.data + offset, DatumGetPointer(pk), size);
	*used += INTALIGN(size);
	return (uint16) offset;
}

static void
keep_rows(SegmentLeaf *leaf, IndexTuple tuple, uint16 pk_offset)
{
	if (!BTreeTupleIsPosting(tuple))
		leaf->matches[leaf->count++] = (LeafMatch){tuple->t_tid, pk_offset};
	else
	{
		for (int i = 0; i < BTreeTupleGetNPosting(tuple); i++)
			leaf->matches[leaf->count++] =
				(LeafMatch){*BTreeTupleGetPostingN(tuple, i), pk_offset};
	}
}

static void
pick_tuples(SegmentLeaf *leaf, Page page, IndexScanDesc scan, Oid pk_type,
			const RowRange *range)
{
	TupleDesc columns = RelationGetDescr(scan->indexRelation);
	int last = PageGetMaxOffsetNumber(page);
	uint32 previous_hash = 0;
	int distinct = 0;
	Size used = 0;
	Datum last_pk = 0;

	if (!BufferIsValid(leaf->next_buffer))
		prefetch_bytes(page, BLCKSZ);
	for (int i = P_FIRSTDATAKEY(BTPageGetOpaque(page)); i <= last; i++)
	{
		ItemId id = PageGetItemId(page, i);
		IndexTuple tuple = (IndexTuple) PageGetItem(page, id);
		bool is_null;
		Datum pk = index_getattr(tuple, 1, columns, &is_null);
		uint32 hash;

		if (is_null || (ItemIdIsDead(id) && scan->ignore_killed_tuples))
			continue;
		hash = segment_hash(pk_type, pk);
		distinct += last_pk == 0 || hash != previous_hash;
		previous_hash = hash;
		last_pk = pk;
		if (segment_of_hash(hash, range->total_segments) == range->segment)
			keep_rows(leaf, tuple, keep_key(leaf, pk, &used));
	}
	if (leaf->count == 0 && distinct == 1)
		leaf->foreign_pk = PointerGetDatum(leaf->keys.data +
										   keep_key(leaf, last_pk, &used));
}

void
segment_leaf_read(SegmentLeaf *leaf, IndexScanDesc scan, Oid pk_type,
				  const RowRange *range)
{
	Relation index = scan->indexRelation;
	Buffer buffer = _bt_getbuf(index, leaf->next, BT_READ);
	Page page = BufferGetPage(buffer);

	check_snapshot_age(scan->xs_snapshot, index, page);
	leaf->count = 0;
	leaf->prefetched = 0;
	leaf->foreign_pk = 0;
	if (!P_IGNORE(BTPageGetOpaque(page)))
	{
		PredicateLockPage(index, leaf->next, scan->xs_snapshot);
		pick_tuples(leaf, page, scan, pk_type, range);
	}
	leaf->next = BTPageGetOpaque(page)->btpo_next;
	_bt_relbuf(index, buffer);
	pgstat_count_index_tuples(index, leaf->count);
	leaf->next_buffer = InvalidBuffer;
	if (leaf->count > 0 && leaf->next != P_NONE)
		leaf->next_buffer =
			PrefetchBuffer(index, MAIN_FORKNUM, leaf->next).recent_buffer;
}

/* Prefetches what pinning the page and finding the row in it will touch. */
static void
prefetch_page(LeafMatch *match, Relation heap)
{
	BlockNumber block = ItemPointerGetBlockNumber(&match->row);
	Page page;

	match->buffer = PrefetchBuffer(heap, MAIN_FORKNUM, block).recent_buffer;
	if (!BufferIsValid(match->buffer) || BufferIsLocal(match->buffer))
		return;
	page = BufferGetPage(match->buffer);
	__builtin_prefetch(GetBufferDescriptor(match->buffer - 1));
	__builtin_prefetch(page);
	__builtin_prefetch(PageGetItemId(page, match->row.ip_posid));
}

/*
 * The buffer is not pinned, and may hold another page by now.  Then the wrong
 * address is prefetched, which does no harm.
 */
static pg_attribute_always_inline void
prefetch_row(const LeafMatch *match)
{
	Page page;

	if (!BufferIsValid(match->buffer))
		return;
	page = BufferGetPage(match->buffer);
	prefetch_bytes(page + PageGetItemId(page, match->row.ip_posid)->lp_off,
				   PREFETCH_ROW_BYTES);
}

void
segment_leaf_prefetch(SegmentLeaf *leaf, Relation heap, int match)
{
	while (leaf->prefetched < Min(match + PREFETCH_PAGES, leaf->count))
		prefetch_page(&leaf->matches[leaf->prefetched++], heap);
	if (match + 1 < leaf->count)
		prefetch_row(&leaf->matches[match + 1]);
	if (BufferIsValid(leaf->next_buffer))
	{
		int share = BLCKSZ / leaf->count;

		prefetch_bytes(BufferGetPage(leaf->next_buffer) + match * share,
					   share);
	}
}
