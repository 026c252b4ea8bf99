/*
 * Reads an index's queued changes in batches, without stepping over those
 * already applied.
 */
#ifndef DYNAMO_INDEX_BACKLOG_H
#define DYNAMO_INDEX_BACKLOG_H

#include "features/index/queue.h"

/*
 * The parts of a lane of an index's queue that may still hold changes.  A new
 * Backlog has only index_id and lane set.
 */
typedef struct Backlog
{
	int64 index_id;
	int lane;
	uint64 next_xid; /* this transaction and all later ones */
	int open_count;
	QueueSpan *open; /* and these earlier ones */
} Backlog;

/*
 * Returns up to limit queued changes that the active snapshot sees.  Moves the
 * backlog past them, and leaves its old "open" array untouched.
 */
extern List *backlog_take(Backlog *backlog, int limit);

/*
 * Returns a place before which no change is left.  The second takes that from
 * another worker's Backlog, and leaves the old "open" array untouched too.
 */
extern QueuePlace backlog_floor(const Backlog *backlog);
extern void backlog_skip_to(Backlog *backlog, QueuePlace floor);

/*
 * Copies backlog over kept, whose "open" array is allocated in the given
 * memory context.
 */
extern void backlog_keep(Backlog *kept, const Backlog *backlog,
						 MemoryContext memory);

#endif
