/* Streams of a table's changes. */
#include "postgres.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/auth/policy/resource_operations.h"
#include "features/stream/access.h"
#include "features/stream/backlog.h"
#include "features/stream/feature.h"
#include "features/stream/guard.h"
#include "features/stream/progress.h"

int setting_stream_retention;
int setting_stream_max_backlog;

static void
init(void)
{
	setting_define_number("dynamo.stream_retention",
						  "Least time for which stream records are kept.",
						  &setting_stream_retention, 24 * 60 * 60, 1,
						  PG_INT32_MAX, PGC_SIGHUP, GUC_UNIT_S);
	setting_define_number(
		"dynamo.stream_max_backlog",
		"Most WAL that a database's writers may leave waiting for its streams, or 0 for no limit.",
		&setting_stream_max_backlog, 128 * 1024, 0, PG_INT32_MAX, PGC_SIGHUP,
		GUC_UNIT_KB);

	resource_stream_exists = access_stream_exists;
	stream_backlog_init();
	stream_guard_init();
	progress_init();
}

DEFINE_FEATURE(stream) = {
	.init = init,
	.operations = OPERATIONS(&op_get_records, &op_get_shard_iterator,
							 &op_describe_stream, &op_list_streams),
	.options = OPTIONS(&stream_option),
	.consumers = CONSUMERS(&stream_consumer),
	.tasks = TASKS(&stream_task, &stream_upkeep_task),
};
