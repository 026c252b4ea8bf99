/* Slows the API's writers to a table whose changes are piling up. */
#include "postgres.h"

#include "storage/proc.h"

#include "core/table/backpressure.h"
#include "core/util/monotonic.h"

void
backpressure_wait(const Table *table, const char *behind,
				  bool (*has_room)(const Pause *pause), int64 subject)
{
	Pause pause = {PAUSE_WRITE, has_room, subject, .awaited = behind};

	if (has_room(&pause))
		return;
	pause.deadline = LockTimeout > 0 ? monotonic_now() + LockTimeout : NEVER;
	if (!pause_request(pause))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("writes to table \"%s\" are waiting for %s to catch up",
					   table->name, behind));
}
