/* How far the worker has got, so that readers can see their own writes. */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "replication/slot.h"

#include "core/durability/durability.h"
#include "core/task/demand.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"
#include "features/citus/journal.h"
#include "features/stream/progress.h"
#include "features/stream/slot.h"
#include "features/stream/stream.h"

#define POLL_MILLISECONDS 1
#define REQUIRE_MILLISECONDS 30000
#define REQUIRE_POLL_MILLISECONDS 5

/* One for each replication slot. */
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
	pg_write_barrier();
	pg_atomic_write_u64(&positions[ReplicationSlotIndex(MyReplicationSlot)],
						position);
}

/*
 * The log can be read without a node that is down, or that this transaction
 * has written as another role.  A look that fails rolls itself back, unless it
 * fails as its subtransaction starts.
 */
static void
await_collection(const Stream *stream)
{
	MemoryContext memory = CurrentMemoryContext;
	int level = GetCurrentTransactionNestLevel();

	PG_TRY();
	{
		(void) journal_await(stream->journal,
							 monotonic_now() + PROGRESS_WAIT_SECONDS * 1000L);
	}
	PG_CATCH();
	{
		if (GetCurrentTransactionNestLevel() != level ||
			(geterrcode() != ERRCODE_CONNECTION_FAILURE &&
			 geterrcode() != ERRCODE_ACTIVE_SQL_TRANSACTION))
			PG_RE_THROW();
		MemoryContextSwitchTo(memory);
		FlushErrorState();
	}
	PG_END_TRY();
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
	int slot = position != InvalidXLogRecPtr ? slot_index_if_active() : -1;

	if (slot < 0 || pg_atomic_read_u64(&positions[slot]) >= position)
		return true;
	demand_worker(WORKER_STREAM);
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
		demand_worker(WORKER_STREAM);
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
		!journal_await(stream->journal, deadline))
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
		demand_worker(WORKER_STREAM);
		monotonic_sleep(REQUIRE_POLL_MILLISECONDS);
	}
}
