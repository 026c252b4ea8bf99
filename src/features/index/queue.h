/*
 * The dirty-key queue: what the worker has yet to do for each index.
 *
 * It is a logged table, written in the writer's transaction, so recovery and
 * replicas keep it in step with the items.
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
	 * Make the index agree with the item that has this key.  Without a key:
	 * with whichever item the row at stale names, if any.
	 */
	QUEUE_KEY = 'k',

	/* Backfill past this key, or from the start; amount items are done. */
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

	/* Set by the queue. */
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

/* False stops the read. */
typedef bool (*QueueVisitor)(QueueEntry *task, void *context);

/* The worker is woken at commit. */
extern void queue_add(Table *table, const SecondaryIndex *index,
					  QueueEntry task);

/* The tasks are copies, in the caller's memory. */
extern void queue_read(QueueSpan span, Snapshot snapshot, QueueVisitor visit,
					   void *context);

/* All of an index's tasks.  Each is gone after its visit. */
extern void queue_skim(int64 index_id, Snapshot snapshot, QueueVisitor visit,
					   void *context);

/* The ids, as int64 *, of all indexes that have tasks, and perhaps others. */
extern List *queue_index_ids(void);

/* Whoever removes an index's tasks or writes its rows holds this. */
extern void queue_lock(int64 index_id);
extern void queue_unlock(int64 index_id);
extern void queue_remove(const List *tasks);

/* Waits for whoever holds that lock now. */
extern void queue_await_batch(int64 index_id);

/* Removes all of an index's tasks. */
extern void queue_clear(int64 index_id, bool keep_backfill);

#endif
