/*
 * Slows the API's writers to a table whose changes are piling up.
 *
 * A writer in SQL waits inside its transaction, and PostgreSQL cannot see what
 * for.  So it must itself notice when it stands in the way of the cure.
 */
#include "postgres.h"

#include "postmaster/interrupt.h"
#include "storage/proc.h"

#include "core/request/context.h"
#include "core/table/backpressure.h"
#include "core/util/lock.h"
#include "core/util/monotonic.h"

#define LOOK_AROUND_MILLISECONDS 50

/* This applies where lock_timeout sets no limit. */
#define LONGEST_WAIT_MILLISECONDS 60000

/*
 * The transaction's own lock may be keeping out the workers, or DDL that would
 * end the backlog.  A new limit takes effect only after this statement.
 */
static bool
must_go_ahead(const Table *table)
{
	return relation_lock_is_held(table->relid, AccessExclusiveLock) ||
		   relation_lock_has_waiters(table->relid, RowExclusiveLock) ||
		   ConfigReloadPending;
}

bool
backpressure_wait(const Table *table, const char *behind,
				  bool (*has_room)(const Pause *pause), int64 subject)
{
	RequestContext *request = request_current();
	Pause pause = {PAUSE_WRITE, has_room, subject, .awaited = behind,
				   .held_back_since = request->held_back_since};
	int64 give_up_at;

	if (has_room(&pause))
		return true;
	if (request->held_back_since == 0)
		pause.held_back_since = request->held_back_since = monotonic_now();
	give_up_at = pause.held_back_since +
				 (LockTimeout > 0 ? LockTimeout : LONGEST_WAIT_MILLISECONDS);
	do
	{
		int64 look_around_at = monotonic_now() + LOOK_AROUND_MILLISECONDS;

		if (!request->may_park && must_go_ahead(table))
			return false;
		pause.deadline = Min(look_around_at, give_up_at);
		if (pause_request(pause))
			return true;
	} while (pause.deadline < give_up_at);
	ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
			errmsg("writes to table \"%s\" are waiting for %s to catch up",
				   table->name, behind));
}
