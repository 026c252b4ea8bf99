/*
 * Waits for the synchronous standbys in a background worker.
 *
 * PostgreSQL's queue of waiters asserts that no two wait for one position,
 * since each commit has its own.  Our workers wait for other processes'
 * commits.  So each queues a few bytes early, by an offset that no other is
 * using.  Records are aligned, so no commit ends there.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"

#include "core/durability/standby_wait.h"
#include "core/util/background.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"

/* Bit n is set while a worker is queued n bytes early. */
static pg_atomic_uint32 *offsets_in_use;

static void
initialize(void)
{
	pg_atomic_init_u32(offsets_in_use, 0);
}

void
standby_wait_init(void)
{
	shared_request("dynamo standby wait", sizeof(*offsets_in_use),
				   &offsets_in_use, initialize);
}

bool
standbys_are_named(void)
{
	return max_wal_senders > 0 && SyncRepStandbyNames[0] != '\0';
}

bool
standbys_have(XLogRecPtr position)
{
	XLogRecPtr confirmed;

	LWLockAcquire(SyncRepLock, LW_SHARED);
	confirmed = WalSndCtl->lsn[SYNC_REP_WAIT_FLUSH];
	LWLockRelease(SyncRepLock);
	return confirmed >= position;
}

/* With every offset in use, this returns at once, and the caller polls. */
static void
wait_in_queue(XLogRecPtr position)
{
	Assert(position % MAXIMUM_ALIGNOF == 0);
	for (int offset = 1; offset < MAXIMUM_ALIGNOF; offset++)
	{
		uint32 bit = 1U << offset;

		if ((pg_atomic_fetch_or_u32(offsets_in_use, bit) & bit) != 0)
			continue;
		HOLD_INTERRUPTS();
		SyncRepWaitForLSN(position - offset, false);
		RESUME_INTERRUPTS();
		pg_atomic_fetch_and_u32(offsets_in_use, ~bit);
		return;
	}
}

/*
 * This loops because a return from SyncRepWaitForLSN() proves nothing.  That
 * function also returns on a cancel, when this process or the postmaster is
 * exiting, and at once if the checkpointer has yet to notice that synchronous
 * standbys are named.
 */
void
standbys_await(XLogRecPtr position)
{
	for (;;)
	{
		wait_in_queue(position);
		if (ProcDiePending)
			InterruptPending = true;
		CHECK_FOR_INTERRUPTS();

		background_reload();
		if (!standbys_are_named() || standbys_have(position))
			return;
		monotonic_sleep(STANDBY_RECHECK_MILLISECONDS);
	}
}
