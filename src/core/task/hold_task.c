/* The task that records and logs the hold on a restored server. */
#include "postgres.h"

#include "core/task/hold.h"
#include "core/task/task.h"
#include "core/util/monotonic.h"

static int64
record(Work *work)
{
	static bool is_recorded;

	/* A hold begins only when the server starts, so one success is enough. */
	if (!is_recorded || work->failures > 0)
		hold_record();
	is_recorded = true;
	return NEVER;
}

const Task hold_task = {
	.name = "hold",
	.settings = TASK_SETTINGS("lock_timeout", "100ms"),
	.quiet_contention = 5000,
	.batch = record,
};
