/* Picks one segment's tuples out of a btree's leaf pages. */
#ifndef DYNAMO_STORE_SEGMENT_LEAF_H
#define DYNAMO_STORE_SEGMENT_LEAF_H

#include "access/nbtree.h"

#include "core/store/range.h"

typedef struct LeafMatch
{
	ItemPointerData row;
	uint16 pk_offset; /* in SegmentLeaf.keys */
	Buffer buffer;	  /* where prefetching last saw the row's page */
} LeafMatch;

/* What one leaf page held of the segment, in the page's order. */
typedef struct SegmentLeaf
{
	BlockNumber next;	/* P_NONE after the last page */
	Buffer next_buffer; /* where prefetching saw that page, if anywhere */
	int count;
	int prefetched; /* how many matches have their buffer set */
	LeafMatch matches[MaxTIDsPerBTreePage];

	/* If the page had only one partition key, of another segment; or 0. */
	Datum foreign_pk;
	PGAlignedBlock keys;
} SegmentLeaf;

/*
 * Returns true if a forward scan has returned the last tuple that it took from
 * its current page, and sets *next to the page that it would read next.
 */
extern bool segment_leaf_ends(IndexScanDesc scan, BlockNumber *next);

/* Reads the page leaf->next of the scan's index. */
extern void segment_leaf_read(SegmentLeaf *leaf, IndexScanDesc scan,
							  Oid pk_type, const RowRange *range);

/*
 * Starts to fetch the rows that follow this match.  A segment's rows are on
 * different pages, so each would otherwise wait for memory, or for the disk.
 * A share of the next leaf comes with each match.
 */
extern void segment_leaf_prefetch(SegmentLeaf *leaf, Relation heap, int match);

static inline Datum
segment_leaf_pk(const SegmentLeaf *leaf, int match)
{
	return PointerGetDatum(leaf->keys.data + leaf->matches[match].pk_offset);
}

#endif
