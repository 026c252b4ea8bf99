/*
 * The task that splits partitions.
 *
 * Its work is each table or index that has a partition to split, and
 * measuring all partitions, which each wake-up asks for.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/task/round.h"
#include "core/util/monotonic.h"
#include "features/partition/feature.h"
#include "features/partition/request.h"
#include "features/partition/split.h"

#define MEASURE_KEY "sizes"
#define MEASURE_MILLISECONDS 1000 /* the least time between measurements */

/* With many tables, measuring takes at most one part in this of the time. */
#define MEASURE_PERIOD_FACTOR 20

/*
 * A batch is limited to this long.  A split that is waiting gets few tries
 * while another is busy.
 */
#define BATCH_MILLISECONDS 500
#define WAITING_BACKOFF ((Backoff){20, 2000})

typedef struct SplitState
{
	SplitStep *step; /* from this round's listing; NULL for measuring */
	int64 waits;	 /* batches since it last advanced */
	int64 not_before;
} SplitState;

typedef struct SplitFailure
{
	const SplitStep *step;
	const ErrorData *error;
} SplitFailure;

static void
list_splits(void)
{
	Work *work = task_work(MEASURE_KEY, NULL);
	ListCell *cell;

	if (task_was_woken())
		work->due = ((SplitState *) work->state)->not_before;
	foreach(cell, split_steps())
	{
		SplitStep *step = lfirst(cell);
		SplitState *state;

		work = task_table_work(psprintf("%s/" INT64_FORMAT, step->table_name,
										step->index_id),
							   step->table_name);
		state = work->state;
		state->step = step;
		work->due = Max(step->due, state->not_before);

		/* Other steps may succeed while a partition stays blocked. */
		work->keeps_error = step->is_any_blocked;
	}
}

static bool
has_work(void)
{
	return split_steps() != NIL;
}

static void
measure(void *unused)
{
	split_request_oversized();
}

static void
advance(void *step)
{
	split_advance(step);
}

/*
 * Records the reason in the split's own row too, since a failure blocks the
 * split.
 */
static void
record_failure(void *context)
{
	const SplitFailure *failure = context;

	if (error_is_contention(failure->error))
		split_note_contention(failure->step);
	else
		split_note_failure(failure->step, failure->error->message);
}

/* Returns whether the split advanced. */
static bool
take_step(Work *work, SplitStep *step)
{
	SplitFailure failure = {step, task_transaction(work, advance, step)};

	if (failure.error != NULL)
	{
		(void) task_transaction(work, record_failure, &failure);
		return false;
	}
	if (step->swapped != NULL)
		ereport(LOG, errmsg("split partition \"%s\", with a swap of %d ms",
							step->swapped,
							(int) (monotonic_now() - step->blocked_since)));
	return step->advanced;
}

static bool
take_steps(Work *work, SplitStep *step)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo split",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	int64 end = monotonic_now() + BATCH_MILLISECONDS;
	bool advanced = false;

	while (monotonic_now() < end && take_step(work, step))
	{
		advanced = true;
		MemoryContextReset(memory);
		if (!step->goes_on)
			break;
	}
	MemoryContextSwitchTo(outer);
	return advanced;
}

static int64
run(Work *work)
{
	SplitState *state = work->state;
	int64 pause = 0;

	if (state->step == NULL)
	{
		int64 start = monotonic_now();
		bool failed = task_transaction(work, measure, NULL) != NULL;
		int64 taken = monotonic_now() - start;

		pause = Max(MEASURE_MILLISECONDS, MEASURE_PERIOD_FACTOR * taken);
		state->not_before = start + pause;
		return failed ? pause : NEVER;
	}
	if (take_steps(work, state->step))
		state->waits = 0;
	else
		pause = backoff_pause(WAITING_BACKOFF, state->waits++);
	state->not_before = monotonic_now() + pause;
	return pause;
}

/*
 * Writers wait for our locks, so commits do not wait for the disk: a step that
 * a crash undoes is redone.  The short deadlock_timeout cancels autovacuum
 * before our lock wait times out, and makes this task lose any deadlock with a
 * user.
 */
const Task split_task = {
	.name = "split",
	.action = "split the partitions of",
	.worker = TASK_BORROWS_WORKER,
	.settings = TASK_SETTINGS("synchronous_commit", "off", "deadlock_timeout",
							  "20ms", "lock_timeout", "1s",
							  "max_parallel_maintenance_workers", "0", "jit",
							  "off"),
	.quiet_contention = 10000,
	.retries_itself = true,
	.state_size = sizeof(SplitState),
	.list = list_splits,
	.run = run,
	.has_work = has_work,
};
