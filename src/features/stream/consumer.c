/*
 * What a stream needs from its table's writers.
 *
 * Records come from the WAL, so a writer only has to wake the stream task.
 */
#include "postgres.h"

#include "core/task/schedule.h"
#include "features/stream/feature.h"
#include "features/stream/reopen.h"

static bool
wants(const Table *table)
{
	return table->streamed;
}

static void
on_change(Table *table, RowChange *change)
{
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
	.prepare = reopen_await,
	.on_change = on_change,
	.on_truncate = on_truncate,
};
