/* The duty that builds and drops the indexes behind time to live. */
#include "postgres.h"

#include "core/task/demand.h"
#include "core/task/session.h"
#include "core/util/background.h"
#include "core/util/monotonic.h"
#include "core/util/settings.h"
#include "features/ttl/expiry.h"
#include "features/ttl/retry.h"
#include "features/ttl/tasks.h"

/* A build that failed waits for this many times as long as it ran. */
#define RETRY_FACTOR 10

typedef struct Step
{
	const char *table;
	bool advanced;
	Trouble trouble;
} Step;

static void
list_tables(void *names)
{
	*(List **) names = expiry_tables();
}

static void
advance(void *context)
{
	Step *step = context;
	Trouble trouble = trouble_read(step->table);

	if (trouble.kept_until != 0 || trouble.retry_at <= trouble_now())
		step->advanced = expiry_advance(step->table);
}

static void
record_trouble(void *context)
{
	const Step *step = context;

	trouble_write(step->table, &step->trouble);
}

static bool
take_step(const char *table)
{
	Step step = {table};
	double start = trouble_now();
	const ErrorData *error = session_run(advance, &step);
	double now = trouble_now();

	if (error == NULL)
		return step.advanced;
	step.trouble.error = error->message;
	step.trouble.retry_at = now + Max(RETRY_FACTOR * (now - start),
									  setting_ttl_interval / 1000.0);
	(void) session_run(record_trouble, &step);
	return false;
}

/* The sweep calls this worker back for any table that is left unfinished. */
int64
ttl_indexes_duty(void)
{
	List *names = NIL;
	ListCell *cell;
	bool advanced = false;

	/* A build must outwait every older transaction, and needs no helpers. */
	background_set("lock_timeout", "0");
	background_set("max_parallel_maintenance_workers", "0");

	/* It may come to wait for DDL that waits for it, and should then lose. */
	background_set("deadlock_timeout", "20ms");

	(void) session_run(list_tables, &names);
	foreach(cell, names)
		advanced |= take_step(lfirst(cell));
	demand_allow_eviction(InvalidOid);
	return advanced ? 0 : NEVER;
}
