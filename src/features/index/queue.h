/*
 * The index queue holds the changes that the index task has yet to apply.
 *
 * The queue is a logged table, written in the writer's transaction, so
 * recovery and replicas keep it in step with the items.
 */
#ifndef DYNAMO_INDEX_QUEUE_H
#define DYNAMO_INDEX_QUEUE_H

#include "datatype/timestamp.h"
#include "storage/itemptr.h"
#include "utils/snapshot.h"

#include "core/table/index_entry.h"

typedef enum QueueEntryKind
{
	/*
	 * Make the index agree with the item that has this key.  If there is no
	 * key, use the item that the index row at "stale" names, if any.
	 */
	QUEUE_KEY = 'k',

	/*
	 * Backfill from after this key, or from the start if there is none.
	 * "amount" counts the items that are done.
	 */
	QUEUE_BACKFILL = 'b',

	/* The item collection at stale->pk grew by amount bytes. */
	QUEUE_GROWTH = 'g'
} QueueEntryKind;

typedef struct QueueEntry
{
	QueueEntryKind kind;
	const Jsonb *key;
	const Location *stale; /* where the item's entry was, or NULL */
	int64 amount;

	/* The queue sets these fields. */
	uint64 xid;
	TimestampTz queued_at;
	ItemPointerData row;
} QueueEntry;

/* A part of one index's queue, which is in order of xid and then of time. */
typedef struct QueueSpan
{
	int64 index_id;
	uint64 first_xid;
	uint64 end_xid;
	TimestampTz since; /* only for a span of one transaction */
} QueueSpan;

/* A visitor returns false to stop the read. */
typedef bool (*QueueVisitor)(QueueEntry *change, void *context);

/* Queues a change, and wakes the index task at commit. */
extern void queue_add(Table *table, const SecondaryIndex *index,
					  QueueEntry change);

/*
 * Visits the span's changes.  They are copies, which stay in the caller's
 * memory context.
 */
extern void queue_read(QueueSpan span, Snapshot snapshot, QueueVisitor visit,
					   void *context);

/* Visits all of an index's changes, and frees each one after its visit. */
extern void queue_skim(int64 index_id, Snapshot snapshot, QueueVisitor visit,
					   void *context);

/*
 * Returns the ids, as int64 *, of all indexes that have queued changes, and
 * perhaps of others.
 */
extern List *queue_index_ids(void);

/*
 * Whoever removes an index's queued changes, or writes the index's rows, must
 * hold this lock.
 */
extern void queue_lock(int64 index_id);
extern void queue_unlock(int64 index_id);
extern void queue_remove(const List *changes);

/* Waits for whoever holds queue_lock() on the index now. */
extern void queue_await_batch(int64 index_id);

/* Takes queue_lock(), and removes all of the index's queued changes. */
extern void queue_clear(int64 index_id, bool keep_backfill);

#endif
