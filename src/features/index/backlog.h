/* Takes an index's tasks in batches, without passing those already done. */
#ifndef DYNAMO_INDEX_BACKLOG_H
#define DYNAMO_INDEX_BACKLOG_H

#include "features/index/queue.h"

/* Where tasks may still be.  Start from {index_id}. */
typedef struct Backlog
{
	int64 index_id;
	uint64 next_xid; /* this transaction and all later ones */
	int open_count;
	QueueSpan *open; /* and these earlier ones */
} Backlog;

/*
 * Up to limit tasks that the active snapshot sees.  Moves the backlog past
 * them, leaving its old array untouched.
 */
extern List *backlog_take(Backlog *backlog, int limit);

/* Replaces a backlog whose array is in that memory. */
extern void backlog_keep(Backlog *kept, const Backlog *backlog,
						 MemoryContext memory);

#endif
