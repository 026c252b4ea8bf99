/*
 * The task that deletes expired items.
 *
 * Each interval starts a pass over every table that has a time to live.  A
 * batch that fails is tried again item by item, and the pass moves on from an
 * item that fails alone.  Later passes then start beyond such items until
 * their retry is due.
 */
#include "postgres.h"

#include <time.h>

#include "core/table/definition.h"
#include "core/task/failure.h"
#include "core/task/hold.h"
#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/util/monotonic.h"
#include "features/ttl/expiry.h"
#include "features/ttl/feature.h"
#include "features/ttl/retry.h"
#include "features/ttl/sweep.h"

#define BATCH_ITEMS 200

/*
 * Work that deletes nothing is repeated only after this many times its
 * duration.
 */
#define WASTE_FACTOR 200

/*
 * After a failure, a pass rests for this many times the batch's duration, but
 * not so long that its worker exits.
 */
#define REST_FACTOR 4
#define MAX_REST_MILLISECONDS 4000

typedef struct Pass
{
	bool is_running;
	bool started; /* it has had its first batch */
	Oid relid;	  /* once it is known */
	bool whole;	  /* it started from the oldest time that counts */
	SweepPlace place;
	double until;
	int alone; /* items still to be tried one by one */

	ExpiryRetry retry; /* as it was when the pass started */
	bool item_failed;
	int64 wasted;
} Pass;

/* The pass moves on only once a batch's transaction has ended. */
typedef struct PassBatch
{
	Work *work;
	SweepBatch batch;
	bool swept;
	ExpiryRetry retry; /* to store when the pass ends */
} PassBatch;

static int64 interval_started;

/* CPU time of this interval's empty batches. */
static double idle_milliseconds;

/* Many idle tables stretch the interval, so that they cost little. */
static int64
interval_end(void)
{
	return interval_started + Max(setting_ttl_interval,
								  (int64) (WASTE_FACTOR * idle_milliseconds));
}

static void
list_tables(void)
{
	ListCell *cell;

	if (monotonic_now() < interval_end() && task_keep_work())
		return;
	interval_started = monotonic_now();
	idle_milliseconds = 0;
	foreach(cell, expiry_tables())
	{
		Work *work = task_table_work(lfirst(cell), lfirst(cell));
		Pass *pass = work->state;

		/* An error is kept until a whole pass has succeeded. */
		work->keeps_error = true;
		if (!pass->is_running)
		{
			pass->is_running = true;
			work->due = 0;
		}
	}
}

static void
start_pass(Pass *pass, const char *table_name)
{
	pass->retry = expiry_retry_read(table_name);
	pass->until = expiry_now();
	pass->whole = pass->retry.kept_until == 0 ||
				  pass->retry.retry_at <= pass->until;
	pass->place.time = pass->whole ? pass->until - EXPIRY_MAX_AGE_SECONDS :
									 pass->retry.kept_until;
	pass->started = true;
}

static void
run_batch(void *context)
{
	PassBatch *batch = context;
	Pass *pass = batch->work->state;
	ExpiryStatus status;
	Table *table;

	if (!pass->started)
		start_pass(pass, batch->work->key);
	table = expiry_open(batch->work->key);
	status = table ? expiry_status(table) : EXPIRY_DISABLED;
	if (status == EXPIRY_ENABLING || status == EXPIRY_DISABLING)
		task_wake(&ttl_index_task);
	if (status != EXPIRY_ENABLED || !setting_ttl_sweep || table->migrating)
		return;

	/*
	 * A restored server may be wanted for the items that have since expired.
	 */
	hold_check();

	/* The pass's position means nothing in a new table of the same name. */
	if (OidIsValid(pass->relid) && pass->relid != table->relid)
		return;
	pass->relid = table->relid;

	batch->batch = (SweepBatch){pass->place, pass->until,
								pass->alone > 0 ? 1 : BATCH_ITEMS};
	sweep_batch(table, &batch->batch);
	batch->swept = true;
}

static void
write_retry(void *context)
{
	const PassBatch *batch = context;

	expiry_retry_write(batch->work->key, batch->retry);
	if (!expiry_retry_is_set(batch->retry))
		failure_forget(&ttl_index_task, batch->work->key);
}

static void
record_outcome(PassBatch *batch)
{
	const Pass *pass = batch->work->state;
	double from = pass->whole ? expiry_now() : pass->retry.retry_at;

	if (pass->item_failed)
	{
		batch->retry = (ExpiryRetry){pass->until,
									 from + WASTE_FACTOR *
												(double) pass->wasted / 1000};
		(void) task_transaction(batch->work, write_retry, batch);
	}
	else if (pass->whole &&
			 (!expiry_retry_is_set(pass->retry) ||
			  task_transaction(batch->work, write_retry, batch) == NULL))
		task_succeed(batch->work);
}

static void
replace_value(MemoryContext memory, struct varlena **kept,
			  const struct varlena *value)
{
	if (*kept != NULL)
		pfree(*kept);
	*kept = value ? memcpy(MemoryContextAlloc(memory, VARSIZE(value)), value,
						   VARSIZE(value)) :
					NULL;
}

static void
move_on(Work *work, const SweepPlace *place)
{
	Pass *pass = work->state;

	pass->place.time = place->time;
	replace_value(work->memory, &pass->place.pk, place->pk);
	replace_value(work->memory, &pass->place.sk, place->sk);
	pass->alone = Max(pass->alone - 1, 0);
}

static int64
end_pass(Work *work)
{
	move_on(work, &(SweepPlace){0});
	*(Pass *) work->state = (Pass){0};
	return monotonic_until(interval_end());
}

static int64
handle_failure(PassBatch *batch, const ErrorData *error, int64 elapsed)
{
	Work *work = batch->work;
	Pass *pass = work->state;

	/* The batch failed before it tried any item. */
	if (batch->batch.last.pk == NULL)
	{
		task_fail(work, error);
		return end_pass(work);
	}

	pass->wasted += elapsed;
	if (batch->batch.found > 1)
		pass->alone = batch->batch.found;
	else
	{
		if (!pass->item_failed)
			task_fail(work, error);
		pass->item_failed = true;
		move_on(work, &batch->batch.last);
	}
	return Min(REST_FACTOR * elapsed, MAX_REST_MILLISECONDS);
}

static int64
run(Work *work)
{
	PassBatch batch = {work};
	int64 start = monotonic_now();
	clock_t cpu = clock();
	const ErrorData *error;

	/* The interval may have been stretched since the last pass ended. */
	if (!((Pass *) work->state)->is_running)
		return end_pass(work);

	error = task_try(run_batch, &batch);
	if (batch.batch.found == 0)
		idle_milliseconds += 1000.0 * (double) (clock() - cpu) /
							 CLOCKS_PER_SEC;
	if (error != NULL)
		return handle_failure(&batch, error, monotonic_now() - start);
	if (batch.batch.more)
	{
		move_on(work, &batch.batch.last);
		return 0;
	}
	if (batch.swept)
		record_outcome(&batch);
	return end_pass(work);
}

const Task ttl_task = {
	.name = "ttl",
	.action = "expire items of table",
	.settings = TASK_SETTINGS("lock_timeout", "10ms"),
	.pace = 100,
	.timeout = 5000,
	.retries_itself = true,
	.state_size = sizeof(Pass),
	.list = list_tables,
	.run = run,
};
