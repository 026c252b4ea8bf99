/*
 * Reads an index's queued changes in batches, without stepping over those
 * already applied.
 *
 * While an old snapshot exists, applied changes stay in the queue as dead
 * rows, and reading from the queue's head would take ever longer.  But a plain
 * high-water mark would miss changes, because transactions commit out of
 * order.  So the mark is a transaction id, and comes with a list of the
 * earlier transactions that were still running when the mark passed them.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "features/index/backlog.h"

typedef struct BacklogBatch
{
	List *changes;
	int limit;
	Backlog rest;
} BacklogBatch;

/*
 * Adds the epoch to a transaction id.  A snapshot's ids are all within half an
 * epoch of the next id to be assigned.
 */
static uint64
widen(TransactionId xid)
{
	uint64 next = U64FromFullTransactionId(ReadNextFullTransactionId());

	return next - (uint32) ((uint32) next - xid);
}

static bool
is_full(const BacklogBatch *batch)
{
	return list_length(batch->changes) == batch->limit;
}

static bool
add_change(QueueEntry *change, void *context)
{
	BacklogBatch *batch = context;

	batch->changes = lappend(batch->changes, change);
	return !is_full(batch);
}

static void
leave_open(Backlog *backlog, uint64 xid, TimestampTz since)
{
	backlog->open[backlog->open_count++] =
		(QueueSpan){backlog->index_id, backlog->lane, xid, xid + 1, since};
}

/*
 * Adds the span's changes to the batch.  Returns the id of the first
 * transaction that the read did not reach.
 */
static uint64
take_span(BacklogBatch *batch, QueueSpan span)
{
	const QueueEntry *last;

	queue_read(span, GetActiveSnapshot(), add_change, batch);
	if (!is_full(batch))
		return span.end_xid;
	last = llast(batch->changes);

	/* Our own transaction is left open as a running one, and only once. */
	if (last->xid != U64FromFullTransactionId(GetTopFullTransactionIdIfAny()))
		leave_open(&batch->rest, last->xid, last->queued_at);
	return last->xid + 1;
}

static bool
is_among(uint64 xid, const uint64 *xids, uint32 count)
{
	for (uint32 i = 0; i < count; i++)
	{
		if (xids[i] == xid)
			return true;
	}
	return false;
}

/* Our own transaction may yet queue changes too, through a trigger. */
static uint64 *
running_xids(Snapshot snapshot, uint32 *count)
{
	uint64 *running = palloc((snapshot->xcnt + 1) * sizeof(uint64));
	TransactionId own = GetTopTransactionIdIfAny();

	for (*count = 0; *count < snapshot->xcnt; (*count)++)
		running[*count] = widen(snapshot->xip[*count]);
	if (TransactionIdIsValid(own))
		running[(*count)++] = widen(own);
	return running;
}

List *
backlog_take(Backlog *backlog, int limit)
{
	Snapshot snapshot = GetActiveSnapshot();
	uint32 running_count;
	uint64 *running = running_xids(snapshot, &running_count);
	BacklogBatch batch = {NIL,
						  limit,
						  {backlog->index_id, backlog->lane,
						   backlog->next_xid}};

	Assert(limit > 0);

	batch.rest.open = palloc((backlog->open_count + running_count + 1) *
							 sizeof(QueueSpan));

	for (int i = 0; i < backlog->open_count; i++)
	{
		QueueSpan span = backlog->open[i];

		if (is_full(&batch) ||
			is_among(span.first_xid, running, running_count))
			leave_open(&batch.rest, span.first_xid, span.since);
		else
			(void) take_span(&batch, span);
	}

	if (!is_full(&batch))
		batch.rest.next_xid =
			take_span(&batch,
					  (QueueSpan){backlog->index_id, backlog->lane,
								  backlog->next_xid, widen(snapshot->xmax)});
	for (uint32 i = 0; i < running_count; i++)
	{
		if (running[i] >= backlog->next_xid &&
			running[i] < batch.rest.next_xid)
			leave_open(&batch.rest, running[i], 0);
	}

	*backlog = batch.rest;
	return batch.changes;
}

static QueuePlace
start_of(QueueSpan span)
{
	return (QueuePlace){span.first_xid, span.since};
}

QueuePlace
backlog_floor(const Backlog *backlog)
{
	QueuePlace floor = {backlog->next_xid};

	for (int i = 0; i < backlog->open_count; i++)
	{
		if (queue_place_precedes(start_of(backlog->open[i]), floor))
			floor = start_of(backlog->open[i]);
	}
	return floor;
}

void
backlog_skip_to(Backlog *backlog, QueuePlace floor)
{
	Backlog rest = {backlog->index_id, backlog->lane,
					Max(backlog->next_xid, floor.xid)};

	rest.open = palloc((backlog->open_count + 1) * sizeof(QueueSpan));
	for (int i = 0; i < backlog->open_count; i++)
	{
		QueueSpan span = backlog->open[i];

		if (span.first_xid == floor.xid)
			span.since = Max(span.since, floor.queued_at);
		if (span.first_xid >= floor.xid)
			leave_open(&rest, span.first_xid, span.since);
	}
	if (rest.next_xid == floor.xid && floor.queued_at != 0)
		leave_open(&rest, rest.next_xid++, floor.queued_at);
	*backlog = rest;
}

void
backlog_keep(Backlog *kept, const Backlog *backlog, MemoryContext memory)
{
	Size size = backlog->open_count * sizeof(QueueSpan);
	QueueSpan *open = NULL;

	if (size > 0)
		open = memcpy(MemoryContextAlloc(memory, size), backlog->open, size);
	if (kept->open != NULL)
		pfree(kept->open);
	*kept = *backlog;
	kept->open = open;
}
