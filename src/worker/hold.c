/* The duty that records and logs the hold on a restored server. */
#include "postgres.h"

#include "base/background.h"
#include "base/demand.h"
#include "base/hold.h"
#include "base/lasting_error.h"
#include "base/session.h"
#include "worker/hold.h"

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
	return background_clock() + RETRY_MILLISECONDS;
}
