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

	/*
	 * A lane's backfill has ended, after so many items.  Others may not have.
	 */
	QUEUE_BACKFILLED = 'f',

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
	int lane;
	uint64 xid;
	TimestampTz queued_at;
	ItemPointerData row;
} QueueEntry;

/* A place in a lane, which is in order of xid and then of time. */
typedef struct QueuePlace
{
	uint64 xid;
	TimestampTz queued_at; /* 0 for the start of the transaction */
} QueuePlace;

/* A part of one lane of an index's queue. */
typedef struct QueueSpan
{
	int64 index_id;
	int lane;
	uint64 first_xid;
	uint64 end_xid;
	TimestampTz since; /* only for a span of one transaction */
} QueueSpan;

/* A visitor returns false to stop the read. */
typedef bool (*QueueVisitor)(QueueEntry *change, void *context);

static inline bool
queue_entry_is_backfill(const QueueEntry *change)
{
	return change->kind == QUEUE_BACKFILL || change->kind == QUEUE_BACKFILLED;
}

static inline bool
queue_place_precedes(QueuePlace a, QueuePlace b)
{
	return a.xid != b.xid ? a.xid < b.xid : a.queued_at < b.queued_at;
}

/*
 * Queues a change in a lane (see lane.h), and wakes the index task at commit.
 */
extern void queue_add(const SecondaryIndex *index, int lane,
					  QueueEntry change);

/*
 * Visits the span's changes.  They are copies, which stay in the caller's
 * memory context.
 */
extern void queue_read(QueueSpan span, Snapshot snapshot, QueueVisitor visit,
					   void *context);

/*
 * Visits all of an index's changes, and frees each one after its visit.  It
 * may leave out those that have been applied since the snapshot, if that is
 * allowed.
 */
typedef enum QueueSkim
{
	SKIM_ALL,
	SKIM_UNAPPLIED
} QueueSkim;

extern void queue_skim(int64 index_id, QueueSkim which, Snapshot snapshot,
					   QueueVisitor visit, void *context);

/* Returns the lane's newest change, or NULL. */
extern QueueEntry *queue_newest(int64 index_id, int lane, Snapshot snapshot);

extern int64 queue_count(int64 index_id, int lane, Snapshot snapshot,
						 int64 at_most);

/*
 * Returns the ids, as int64 *, of all indexes that have queued changes, and
 * perhaps of others.
 */
extern List *queue_index_ids(MemoryContext memory);

/*
 * Whoever removes an index's queued changes, or writes the index's rows, must
 * hold this lock, or the lock of their lane.
 */
extern void queue_lock(int64 index_id);
extern void queue_unlock(int64 index_id);
extern void queue_remove(const List *changes);

/* Takes queue_lock(), and removes all of the index's queued changes. */
extern void queue_clear(int64 index_id, bool keep_backfill);

#endif
