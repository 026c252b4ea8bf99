/*
 * The task that does what streams need besides decoding.
 *
 * It wakes the stream task, opens the streams that tables lack after a restore
 * or a break, trims the log, and watches how much WAL the slot keeps.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "core/task/failure.h"
#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/util/monotonic.h"
#include "core/util/statement.h"
#include "features/stream/control.h"
#include "features/stream/feature.h"
#include "features/stream/log.h"
#include "features/stream/reopen.h"
#include "features/stream/slot.h"

#define TRIM_KEY "log#trim" /* no table can have this name */
#define WATCH_KEY "slot#watch"
#define WATCH_MILLISECONDS 60000
#define REOPEN_MILLISECONDS 500
#define TRIM_MAX_MILLISECONDS 600000

static bool
has_open_stream(const List *streams, const char *table_name)
{
	const ListCell *cell;

	foreach(cell, streams)
	{
		const Stream *stream = lfirst(cell);

		if (stream->state == STREAM_OPEN && !stream->is_private &&
			strcmp(stream->table_name, table_name) == 0)
			return true;
	}
	return false;
}

/* A wake-up does not bring this work forward, so the warnings stay apart. */
static void
list_watch(void)
{
	Work *work = task_work(WATCH_KEY, "the slot");

	if (work->due == NEVER)
		work->due = 0;
}

static void
list_work(void)
{
	List *streams = streams_all();
	List *streamed = control_streamed_tables();
	bool is_needed = slot_is_idle(MyDatabaseId);
	ListCell *cell;

	foreach(cell, streams)
		is_needed |= !stream_is_over(lfirst(cell));
	if (is_needed)
	{
		task_wake(&stream_task);
		list_watch();
	}
	else if (streamed == NIL)
		failure_forget(&stream_task, NULL);

	foreach(cell, streamed)
	{
		if (!has_open_stream(streams, lfirst(cell)))
			task_table_work(lfirst(cell), lfirst(cell))->due = 0;
	}
	if (streams != NIL)
		task_work(TRIM_KEY, "the log")->due = 0;
}

/*
 * Deletes the rows of expired streams.  A table's grants are deleted once the
 * table and all its streams are gone.
 */
static void
forget_old_streams(void)
{
	Arguments arguments = {0};

	argument_add(&arguments, INT4OID, Int32GetDatum(setting_stream_retention));
	statement_run_internal(
		"WITH gone AS (DELETE FROM dynamo_internal.streams WHERE trimmed >= "
		"last AND ended_at < now() - $1 * interval '1 second' RETURNING *) "
		"DELETE FROM dynamo_internal.stream_readers r USING gone "
		"WHERE r.table_id = gone.table_id AND gone.relid = 0 AND NOT EXISTS "
		"(SELECT FROM dynamo_internal.streams s WHERE s.table_id = r.table_id "
		"AND s.id NOT IN (SELECT id FROM gone))",
		&arguments, NULL, NULL);
}

static int64
run_batch(Work *work)
{
	if (work->is_table)
		return reopen_stream(work->key) ? NEVER : REOPEN_MILLISECONDS;
	if (strcmp(work->key, WATCH_KEY) == 0)
	{
		slot_warn_of_retained_wal();
		return WATCH_MILLISECONDS;
	}
	if (log_trim())
		return 0;
	forget_old_streams();
	return Min(log_segment_milliseconds(), TRIM_MAX_MILLISECONDS);
}

/*
 * The lock timeout is short, because readers and writers queue behind a lock
 * that this task waits for.
 */
const Task stream_upkeep_task = {
	.name = "stream upkeep",
	.action = "keep up the stream of",
	.settings = TASK_SETTINGS("lock_timeout", "50ms"),
	.pace = 250,
	.quiet_contention = 10000,
	.backoff = {250, 60000},
	.list = list_work,
	.batch = run_batch,
};
