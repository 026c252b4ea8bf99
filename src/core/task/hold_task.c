/* The duty that records and logs the hold on a restored server. */
#include "postgres.h"

#include "core/task/hold.h"
#include "core/task/hold_task.h"
#include "core/task/lasting_error.h"
#include "core/task/session.h"
#include "core/util/monotonic.h"

#define RETRY_MILLISECONDS 1000

static void
record(void *unused)
{
	hold_record();
}

/* A hold begins only when the server starts, so one success is enough. */
int64
hold_duty(void)
{
	static bool done;
	const ErrorData *error = done ? NULL : session_run(record, NULL);

	done = error == NULL;
	if (done)
		return NEVER;
	lasting_error_log("hold", error);
	return monotonic_now() + RETRY_MILLISECONDS;
}
