/*
 * Bounds the WAL that waits for the stream task.
 *
 * Writers keep the count themselves, as they commit, so it holds when the task
 * has no worker.  The task only says how far it has decoded.
 *
 * A restart loses the count.  All the WAL that the slot has yet to confirm
 * then stands in for it, until the task shows that it is running.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "executor/instrument.h"

#include "core/table/backlog_pool.h"
#include "core/table/backpressure.h"
#include "core/util/monotonic.h"
#include "core/util/uncommitted.h"
#include "features/stream/backlog.h"
#include "features/stream/feature.h"
#include "features/stream/slot.h"

#define MAX_RUNS 8
#define LOG_MILLISECONDS 60000

/* The key of the backlog of all the database's tables together. */
#define ALL_TABLES InvalidOid

/* Successive commits, which leave the backlog once the last is decoded. */
typedef struct CommitRun
{
	XLogRecPtr last_commit;
	int64 bytes;
} CommitRun;

typedef struct StreamBacklog
{
	CommitRun runs[MAX_RUNS]; /* oldest first */
	int run_count;
	int64 next_log; /* by monotonic_now() */

	/* These are only for ALL_TABLES. */
	XLogRecPtr decoded;
	int64 inherited; /* from before a restart */
	bool knows_inherited;
} StreamBacklog;

typedef struct TableWrites
{
	UncommittedEntry table;
	int64 bytes;
} TableWrites;

static BacklogPool backlogs;

static UncommittedSet uncommitted = {"dynamo streamed writes",
									 sizeof(TableWrites)};

/* How much WAL this process had written as the present write began. */
static uint64 wal_bytes_before;

static int64
limit_in_bytes(void)
{
	return setting_stream_max_backlog * (int64) 1024;
}

/* Drops the runs that have been decoded, and returns the size of the rest. */
static int64
prune(StreamBacklog *backlog, XLogRecPtr decoded)
{
	int64 bytes = 0;
	int kept = 0;

	for (int i = 0; i < backlog->run_count; i++)
	{
		if (backlog->runs[i].last_commit < decoded)
			continue;
		bytes += backlog->runs[i].bytes;
		backlog->runs[kept++] = backlog->runs[i];
	}
	backlog->run_count = kept;
	return bytes;
}

/*
 * Returns by how much the free room exceeds the table's own backlog.  The
 * table's writers wait unless that is positive.
 */
static int64
headroom(Oid relid)
{
	StreamBacklog *backlog = backlog_pool_lock(&backlogs, ALL_TABLES);
	XLogRecPtr decoded = backlog->decoded;
	int64 total = prune(backlog, decoded) + backlog->inherited;
	int64 own;

	backlog_pool_unlock(ALL_TABLES);
	own = prune(backlog_pool_lock(&backlogs, relid), decoded);
	backlog_pool_unlock(relid);
	return own == 0 ? Max(limit_in_bytes() - total, 1) :
					  limit_in_bytes() - total - own;
}

static void
add_commit(Oid relid, XLogRecPtr commit, int64 bytes)
{
	StreamBacklog *backlog = backlog_pool_lock(&backlogs, relid);
	int count = backlog->run_count;
	CommitRun *run;

	/* A run is short enough that a table's share frees up in a few steps. */
	if (count == 0 || (count < MAX_RUNS && backlog->runs[count - 1].bytes >=
											   limit_in_bytes() / MAX_RUNS))
		backlog->runs[backlog->run_count++] = (CommitRun){0};
	run = &backlog->runs[backlog->run_count - 1];
	run->last_commit = Max(run->last_commit, commit);
	run->bytes += bytes;
	backlog_pool_unlock(relid);
}

/*
 * Plain SQL can take a table far past its share.  The excess counts only
 * against that table, or it would use up the room of all the others.
 */
static void
charge(const TableWrites *writes, XLogRecPtr commit)
{
	Oid relid = (Oid) writes->table.key;
	int64 within_share = headroom(relid) / 2;

	add_commit(relid, commit, writes->bytes);
	if (within_share > 0)
		add_commit(ALL_TABLES, commit, Min(writes->bytes, within_share));
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE)
	{
		for (UncommittedEntry *each = uncommitted.first; each;
			 each = each->next)
			charge((TableWrites *) each, ProcLastRecPtr);
	}
	uncommitted_clear_at_end(&uncommitted, event);
}

void
stream_backlog_init(void)
{
	backlog_pool_request(&backlogs, "dynamo stream backlogs",
						 sizeof(StreamBacklog));
	RegisterXactCallback(on_transaction_event, NULL);
}

void
stream_backlog_begin_write(void)
{
	wal_bytes_before = pgWalUsage.wal_bytes;
}

void
stream_backlog_end_write(Oid relid)
{
	TableWrites *writes = uncommitted_enter(&uncommitted, relid);

	writes->bytes += (int64) (pgWalUsage.wal_bytes - wal_bytes_before);
	wal_bytes_before = pgWalUsage.wal_bytes;
}

void
stream_backlog_release(XLogRecPtr position)
{
	StreamBacklog *backlog = backlog_pool_lock(&backlogs, ALL_TABLES);

	backlog->decoded = Max(backlog->decoded, position);
	backlog->inherited = 0;
	backlog->knows_inherited = true;
	backlog_pool_unlock(ALL_TABLES);
}

static void
count_inherited(void)
{
	static bool has_counted;
	StreamBacklog *backlog;
	int64 bytes;

	if (has_counted || RecoveryInProgress())
		return;
	bytes = slot_unconfirmed_bytes();
	backlog = backlog_pool_lock(&backlogs, ALL_TABLES);
	if (!backlog->knows_inherited)
		backlog->inherited = bytes;
	has_counted = backlog->knows_inherited = true;
	backlog_pool_unlock(ALL_TABLES);
}

bool
stream_backlog_is_full(Oid relid)
{
	count_inherited();
	return setting_stream_max_backlog > 0 && headroom(relid) <= 0;
}

static bool
has_room(const Pause *pause)
{
	return !stream_backlog_is_full((Oid) pause->subject);
}

static bool
is_time_to_log(Oid relid)
{
	int64 now = monotonic_now();
	StreamBacklog *backlog = backlog_pool_lock(&backlogs, relid);
	bool is_time = now >= backlog->next_log;

	if (is_time)
		backlog->next_log = now + LOG_MILLISECONDS;
	backlog_pool_unlock(relid);
	return is_time;
}

void
stream_backlog_hold_back(const Table *table, int writes)
{
	if (!stream_backlog_is_full(table->relid))
		return;
	if (is_time_to_log(table->relid))
		ereport(LOG,
				errmsg("writes to table \"%s\" are being slowed, because its "
					   "stream is behind",
					   table->name),
				errhint("See dynamo_stream_slot, and "
						"dynamo.stream_max_backlog."),
				errhidestmt(true), errhidecontext(true));
	(void) backpressure_wait(table, "its stream", has_room, table->relid);
}
