/* Errors of work that is tried again and again. */
#include "postgres.h"

#include "common/hashfn.h"
#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "core/task/lasting_error.h"
#include "core/task/session.h"
#include "core/util/monotonic.h"

#define REMINDER_MILLISECONDS (10 * 60 * 1000)

void
lasting_error_log(const char *subject, const ErrorData *error)
{
	static List *logged; /* hashes */
	static int64 reminder_due;
	const char *text = psprintf("%s %s", subject, error->message);
	int hash = (int) hash_bytes((const unsigned char *) text,
								(int) strlen(text));
	MemoryContext outer;

	if (monotonic_now() >= reminder_due)
	{
		list_free(logged);
		logged = NIL;
		reminder_due = monotonic_now() + REMINDER_MILLISECONDS;
	}
	if (list_member_int(logged, hash))
		return;

	outer = MemoryContextSwitchTo(TopMemoryContext);
	logged = lappend_int(logged, hash);
	MemoryContextSwitchTo(outer);
	error_log(error);
}
