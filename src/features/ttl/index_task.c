/*
 * The task that builds and drops the indexes behind time to live.
 *
 * ttl_task wakes this task again for any table whose indexes are unfinished.
 */
#include "postgres.h"

#include "core/task/eviction.h"
#include "core/task/round.h"
#include "core/util/monotonic.h"
#include "features/ttl/expiry.h"
#include "features/ttl/feature.h"
#include "features/ttl/retry.h"

/* A build that failed waits for this many times as long as it ran. */
#define RETRY_FACTOR 10

typedef struct BuildStep
{
	Work *work;
	bool advanced;
	ExpiryRetry retry;
} BuildStep;

static void
list_tables(void)
{
	ListCell *cell;

	foreach(cell, expiry_tables())
		task_table_work(lfirst(cell), lfirst(cell))->due = 0;
}

static void
advance(void *context)
{
	BuildStep *step = context;
	ExpiryRetry retry = expiry_retry_read(step->work->key);

	step->work->keeps_error = retry.kept_until == 0 &&
							  retry.retry_at > expiry_now();
	if (!step->work->keeps_error)
		step->advanced = expiry_advance(step->work->key);
}

static void
store_retry(void *context)
{
	const BuildStep *step = context;

	expiry_retry_write(step->work->key, step->retry);
}

static int64
run(Work *work)
{
	BuildStep step = {work};
	double start = expiry_now();
	const ErrorData *error = task_try(advance, &step);
	double now = expiry_now();

	task_allow_eviction(InvalidOid);
	if (error == NULL)
		return step.advanced ? 0 : NEVER;

	step.retry.retry_at = now + Max(RETRY_FACTOR * (now - start),
									setting_ttl_interval / 1000.0);
	(void) task_transaction(work, store_retry, &step);
	task_fail(work, error);
	return NEVER;
}

/*
 * A build must wait for every older transaction, so it has no lock timeout.
 * It needs no parallel workers.  It may deadlock with DDL, and the short
 * deadlock_timeout makes the build the one that fails.
 */
const Task ttl_index_task = {
	.name = "ttl indexes",
	.action = "index the time to live of table",
	.worker = TASK_BORROWS_WORKER,
	.waits_for_transactions = true,
	.settings = TASK_SETTINGS("lock_timeout", "0", "deadlock_timeout", "20ms",
							  "max_parallel_maintenance_workers", "0"),
	.retries_itself = true,
	.list = list_tables,
	.run = run,
};
