/*
 * WAL segments that are made before a commit needs them.
 *
 * When the WAL reaches a segment that no checkpoint has recycled, PostgreSQL
 * fills a file with zeros while it holds the WAL write lock.  Every commit in
 * the server waits for that, often for 100 ms.  So the launcher makes the next
 * segments ahead of time, without that lock.
 */
#include "postgres.h"

#include <unistd.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/latch.h"
#include "storage/proc.h"

#include "core/durability/spare_wal.h"
#include "core/util/catch.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"

/* The second one lasts while a slow disk replaces the first. */
#define SPARE_SEGMENTS 2

/*
 * A checkpoint that is waiting for us looks again every 10 ms.  Without a
 * longer pause between segments, it might never find that it can go on.
 */
#define PAUSE_MILLISECONDS 25

/* Each try takes what is left of a full disk for a moment, so they are few. */
#define RETRY_MILLISECONDS 5000

typedef struct SpareWal
{
	pg_atomic_uint64 first_spare; /* the position at which it starts */
	Latch *volatile launcher;
} SpareWal;

static SpareWal *shared;

/* The last segment that the launcher has made or found. */
static XLogSegNo last_ready;

static XLogSegNo
current_segment(void)
{
	XLogSegNo segment;

	XLByteToSeg(GetXLogInsertRecPtr(), segment, wal_segment_size);
	return segment;
}

static void
make_next_segment(void *unused)
{
	XLogSegNo current = current_segment();
	XLogSegNo next = Max(last_ready, current) + 1;

	close(XLogFileInit(next, GetWALInsertionTimeLine()));
	last_ready = next;
}

/*
 * If we are slow, the WAL may pass our segment and a checkpoint remove it.  We
 * would then install zeros under an old name, and they would be archived.  So
 * checkpoints that start after we have chosen the segment must wait for us.
 * They wait only for a process that is in a transaction.
 */
static const ErrorData *
make_segment_before_checkpoints(void)
{
	MemoryContext memory = CurrentMemoryContext;
	bool was_in_transaction = IsTransactionState();
	ErrorData *error;

	if (!was_in_transaction)
		StartTransactionCommand();
	MemoryContextSwitchTo(memory);
	MyProc->delayChkptFlags |= DELAY_CHKPT_START;
	pg_memory_barrier();
	error = catch_in_subtransaction(make_next_segment, NULL);
	MyProc->delayChkptFlags &= ~DELAY_CHKPT_START;
	if (!was_in_transaction)
		CommitTransactionCommand();
	MemoryContextSwitchTo(memory);
	return error;
}

/* Takes the error, or NULL, and logs the first of each run of failures. */
static void
note_outcome(const ErrorData *error)
{
	static bool is_failing;

	if (error != NULL && !is_failing)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("dynamo could not make a spare WAL segment: %s",
					   error->message),
				errdetail("The server stops if a commit needs a segment that "
						  "cannot be made."));
	is_failing = error != NULL;
}

int64
spare_wal_replenish(void)
{
	static int64 paused_until;
	XLogSegNo current = current_segment();
	int64 pause = paused_until - monotonic_now();
	const ErrorData *error;

	pg_atomic_write_u64(&shared->first_spare,
						(current + 1) * wal_segment_size);
	shared->launcher = MyLatch;
	if (last_ready >= current + SPARE_SEGMENTS)
		return NEVER;
	if (pause > 0)
		return pause;

	error = make_segment_before_checkpoints();
	note_outcome(error);
	paused_until = monotonic_now() +
				   (error != NULL ? RETRY_MILLISECONDS : PAUSE_MILLISECONDS);
	return 0;
}

/* Any commit counts, since those of ordinary tables share the WAL. */
static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT && shared->launcher != NULL &&
		XactLastCommitEnd > pg_atomic_read_u64(&shared->first_spare))
		SetLatch(shared->launcher);
}

static void
initialize(void)
{
	pg_atomic_init_u64(&shared->first_spare, 0);
}

void
spare_wal_init(void)
{
	shared_request("dynamo spare WAL", sizeof(SpareWal), &shared, initialize);
	RegisterXactCallback(on_transaction_event, NULL);
}
