/* Makes a request wait for background work. */
#include "postgres.h"

#include "core/request/context.h"
#include "core/util/monotonic.h"

#define LONGEST_NAP_MILLISECONDS 5

bool
pause_request(Pause pause)
{
	RequestContext *request = request_current();

	for (int naps = 0; !pause.is_over(&pause); naps++)
	{
		if (request->may_park)
		{
			request->pause = pause;
			ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
					errmsg_internal("the request must be parked"));
		}
		if (monotonic_now() >= pause.deadline)
			return false;
		monotonic_sleep(Min(1 + naps / 8, LONGEST_NAP_MILLISECONDS));
	}
	return true;
}
