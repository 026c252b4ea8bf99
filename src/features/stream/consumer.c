/*
 * What a stream needs from its table's writers.
 *
 * Records come from the WAL, so a writer only has to wake the stream task,
 * and to count the WAL that it leaves for it.
 */
#include "postgres.h"

#include "core/task/schedule.h"
#include "features/stream/backlog.h"
#include "features/stream/feature.h"
#include "features/stream/reopen.h"

static bool
wants(const Table *table)
{
	return table->streamed;
}

static void
prepare(Table *table)
{
	reopen_await(table);
	stream_backlog_begin_write();
}

static void
on_change(Table *table, RowChange *change)
{
	stream_backlog_end_write(table->relid);
	task_wake_at_commit(&stream_task);
}

static void
on_truncate(Table *table, Relation partition)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot truncate DynamoDB table \"%s\" while its "
				   "stream is enabled",
				   table->name),
			errhint("Use DELETE, or disable the stream first."));
}

const ChangeConsumer stream_consumer = {
	.wants = wants,
	.prepare = prepare,
	.hold_back = stream_backlog_hold_back,
	.on_change = on_change,
	.on_truncate = on_truncate,
};
