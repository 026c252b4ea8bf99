/*
 * Remembers where in shared buffers the rows of recently used keys are.
 *
 * Descending the primary key misses the processor's cache at nearly every
 * step, and is a sixth of a GetItem.  A hint holds what the descent found: the
 * buffer, and the line at which the row's chain of versions starts.
 *
 * Nothing keeps a hint true, and nothing relies on it.  A snapshot sees at
 * most one row with a given key.  So if a hint leads to a visible row of the
 * right partition and with the right key, that is the row which the primary
 * key would have found.  In every other case the caller asks the primary key.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "port/pg_bitutils.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "core/store/row_hint.h"
#include "core/util/compat.h"
#include "core/util/shared.h"

#define HINTS_PER_BUFFER 16
#define MAX_HINTS (4 * 1024 * 1024)

/* From the top, an entry holds a signature, a line number and a buffer. */
#define LINE_SHIFT 32
#define SIGNATURE_MASK UINT64CONST(0xFFFF000000000000)

/*
 * ReadRecentBuffer() does not raise a buffer's usage count.  So once the count
 * has sunk to this, the ordinary way must read the page, or the clock sweep
 * would evict the pages that are used most.
 */
#define COOLING_USAGE_COUNT 1

static pg_atomic_uint64 *hints;
static uint32 hint_count;

static void
initialize(void)
{
	for (uint32 i = 0; i < hint_count; i++)
		pg_atomic_init_u64(&hints[i], 0);
}

void
row_hints_init(void)
{
	hint_count = pg_nextpower2_32(Min(NBuffers, MAX_HINTS / HINTS_PER_BUFFER) *
								  HINTS_PER_BUFFER);
	shared_request("dynamo row hints", hint_count * sizeof(*hints), &hints,
				   initialize);
}

RowHint
row_hint_for(Relation partition, const Key *key)
{
	uint64 hash = item_hash(RelationGetRelid(partition), key);

	return (RowHint){&hints[hash & (hint_count - 1)], hash & SIGNATURE_MASK};
}

/*
 * Pins the buffer if it holds a page of the partition, and returns the page's
 * number.  The descriptor is read without its lock, because ReadRecentBuffer()
 * checks it again.
 */
static BlockNumber
pin_page(Relation partition, Buffer buffer)
{
	volatile BufferDesc *descriptor = GetBufferDescriptor(buffer - 1);
	BlockNumber block = descriptor->tag.blockNum;

	if (BUF_STATE_GET_USAGECOUNT(pg_atomic_read_u32(&descriptor->state)) <=
			COOLING_USAGE_COUNT ||
		!ReadRecentBuffer(relation_file(partition), MAIN_FORKNUM, block,
						  buffer))
		return InvalidBlockNumber;
	pgstat_count_buffer_read(partition);
	pgstat_count_buffer_hit(partition);
	return block;
}

bool
row_hint_follow(RowHint hint, Relation partition, Snapshot snapshot,
				TupleTableSlot *row)
{
	uint64 entry = pg_atomic_read_u64(hint.entry);
	Buffer buffer = (Buffer) (uint32) entry;
	HeapTuple tuple = &((BufferHeapTupleTableSlot *) row)->base.tupdata;
	BlockNumber block;
	ItemPointerData tid;
	bool found;

	Assert(TTS_IS_BUFFERTUPLE(row) && IsMVCCSnapshot(snapshot));
	if (entry == 0 || (entry & SIGNATURE_MASK) != hint.signature)
		return false;
	block = pin_page(partition, buffer);
	if (block == InvalidBlockNumber)
		return false;
	ItemPointerSet(&tid, block, (OffsetNumber) (entry >> LINE_SHIFT));

	/* As in an index scan, pruning makes room for the row's next version. */
	heap_page_prune_opt(partition, buffer);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	found = heap_hot_search_buffer(&tid, partition, buffer, snapshot, tuple,
								   NULL, true);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	if (!found)
	{
		ReleaseBuffer(buffer);
		return false;
	}
	tuple->t_self = tid;
	ExecStorePinnedBufferHeapTuple(tuple, row, buffer);
	pgstat_count_heap_fetch(partition);
	return true;
}

void
row_hint_set(RowHint hint, const ItemPointerData *root,
			 const TupleTableSlot *row)
{
	Buffer buffer = ((const BufferHeapTupleTableSlot *) row)->buffer;

	Assert(TTS_IS_BUFFERTUPLE(row));
	if (!BufferIsLocal(buffer))
		pg_atomic_write_u64(hint.entry,
							hint.signature |
								(uint64) root->ip_posid << LINE_SHIFT |
								(uint32) buffer);
}
