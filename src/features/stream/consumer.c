/*
 * What a stream needs from its table's writers.
 *
 * Records come from the WAL, so a writer only has to wake the stream task,
 * and to count the WAL that it leaves for it.
 */
#include "postgres.h"

#include "core/task/schedule.h"
#include "features/stream/backlog.h"
#include "features/stream/control.h"
#include "features/stream/feature.h"
#include "features/stream/reopen.h"

typedef struct CaptureState
{
	bool is_known;
	bool is_on;
} CaptureState;

static bool
wants(const Table *table)
{
	return table->streamed || table->has_destination;
}

/*
 * A broken Kinesis destination has no stream, and asks nothing of writers. The
 * result can be cached, because opening a stream and breaking it invalidate
 * the Table.
 */
static bool
is_captured(const Table *table)
{
	static TablePrivate slot = {sizeof(CaptureState)};
	CaptureState *state;

	if (table->streamed)
		return true;
	state = table_private(unconstify(Table *, table), &slot);
	if (!state->is_known)
		*state = (CaptureState){true, control_captures(table)};
	return state->is_on;
}

static void
prepare(Table *table)
{
	if (table->streamed)
		reopen_await(table);
	if (is_captured(table))
		stream_backlog_begin_write();
}

static void
hold_back(const Table *table, int writes)
{
	if (is_captured(table))
		stream_backlog_hold_back(table, writes);
}

static void
on_change(Table *table, RowChange *change)
{
	if (!is_captured(table))
		return;
	stream_backlog_end_write(table->relid);
	task_wake_at_commit(&stream_task);
}

static void
on_truncate(Table *table, Relation partition)
{
	const char *reader = table->streamed ? "stream" : "Kinesis destination";

	if (is_captured(table))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot truncate DynamoDB table \"%s\" while its %s is "
					   "enabled",
					   table->name, reader),
				errhint("Use DELETE, or disable the %s first.", reader));
}

const ChangeConsumer stream_consumer = {
	.wants = wants,
	.prepare = prepare,
	.hold_back = hold_back,
	.on_change = on_change,
	.on_truncate = on_truncate,
};
