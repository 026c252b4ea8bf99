/*
 * How far the stream task has decoded, so that readers can see their own
 * writes.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "replication/slot.h"

#include "core/durability/durability.h"
#include "core/table/distribution.h"
#include "core/task/schedule.h"
#include "core/task/shortage.h"
#include "core/util/catch.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"
#include "features/stream/feature.h"
#include "features/stream/progress.h"
#include "features/stream/slot.h"
#include "features/stream/stream.h"

#define POLL_MILLISECONDS 1
#define REQUIRE_MILLISECONDS 30000
#define REQUIRE_POLL_MILLISECONDS 5

/* The decoded position of each replication slot. */
static pg_atomic_uint64 *positions;

static void
initialize(void)
{
	for (int i = 0; i < max_replication_slots; i++)
		pg_atomic_init_u64(&positions[i], InvalidXLogRecPtr);
}

void
progress_init(void)
{
	shared_request("dynamo stream progress",
				   Max(max_replication_slots, 1) * sizeof(pg_atomic_uint64),
				   &positions, initialize);
}

void
progress_publish(XLogRecPtr position)
{
	Assert(MyReplicationSlot != NULL);

	pg_write_barrier();
	pg_atomic_write_u64(&positions[ReplicationSlotIndex(MyReplicationSlot)],
						position);
}

static void
await_journal(void *stream)
{
	(void) distribution->await_changes(((const Stream *) stream)->journal,
									   monotonic_now() +
										   PROGRESS_WAIT_SECONDS * 1000L);
}

/*
 * The log can still be read if a node is down, or if this transaction has
 * written to a node as another role, so those two errors are ignored.  That is
 * safe because a failed read of the journal rolls itself back, unless it fails
 * as its subtransaction starts.
 */
static void
await_collection(const Stream *stream)
{
	int level = GetCurrentTransactionNestLevel();
	ErrorData *error = catch_error(await_journal, (Stream *) stream);

	if (error != NULL &&
		(GetCurrentTransactionNestLevel() != level ||
		 (error->sqlerrcode != ERRCODE_CONNECTION_FAILURE &&
		  error->sqlerrcode != ERRCODE_ACTIVE_SQL_TRANSACTION)))
		ReThrowError(error);
}

XLogRecPtr
progress_target(const Stream *stream)
{
	if (RecoveryInProgress())
		return InvalidXLogRecPtr;
	if (OidIsValid(stream->journal) && !IsolationUsesXactSnapshot())
		await_collection(stream);
	return durability_end_of_wal();
}

bool
progress_has_reached(XLogRecPtr position)
{
	int slot;

	if (position == InvalidXLogRecPtr)
		return true;

	/* A worker that has only given way to other tasks will soon be back. */
	slot = slot_index_if_active();
	if (slot < 0 ? !shortage_tasks_are_waiting() :
				   pg_atomic_read_u64(&positions[slot]) >= position)
		return true;
	task_wake(&stream_task);
	return false;
}

void
progress_await(XLogRecPtr position)
{
	int64 deadline = monotonic_now() + PROGRESS_WAIT_SECONDS * 1000L;

	while (!progress_has_reached(position) && monotonic_now() < deadline)
		monotonic_sleep(POLL_MILLISECONDS);
}

static bool
worker_has_reached(XLogRecPtr position)
{
	int slot = slot_index_if_active();

	return slot >= 0 && pg_atomic_read_u64(&positions[slot]) >= position;
}

bool
progress_confirm(XLogRecPtr position, int milliseconds)
{
	int64 deadline = monotonic_now() + milliseconds;

	while (!worker_has_reached(position))
	{
		task_wake(&stream_task);
		if (monotonic_now() >= deadline)
			return false;
		monotonic_sleep(POLL_MILLISECONDS);
	}
	return true;
}

static NORETURN void
raise_behind(void)
{
	exception_raise(EXC_THROTTLING,
					"The stream worker is not running, or is far behind");
}

void
progress_require(int64 stream_id)
{
	int64 deadline = monotonic_now() + REQUIRE_MILLISECONDS;
	const Stream *stream = stream_find(stream_id);
	XLogRecPtr position;

	if (stream == NULL || RecoveryInProgress())
		return;
	if (OidIsValid(stream->journal) &&
		!distribution->await_changes(stream->journal, deadline))
		raise_behind();
	position = durability_end_of_wal();
	for (;;)
	{
		stream = stream_find(stream_id);
		if (stream == NULL || stream_is_over(stream) ||
			worker_has_reached(position))
			return;
		if (monotonic_now() > deadline)
			raise_behind();
		task_wake(&stream_task);
		monotonic_sleep(REQUIRE_POLL_MILLISECONDS);
	}
}
