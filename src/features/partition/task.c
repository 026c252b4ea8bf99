/* The duties that split partitions. */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/task/demand.h"
#include "core/task/session.h"
#include "core/util/background.h"
#include "core/util/monotonic.h"
#include "features/partition/request.h"
#include "features/partition/split.h"
#include "features/partition/task.h"

#define SURVEY_MILLISECONDS 1000 /* apart, at least */
#define TURN_MILLISECONDS 500

/* While every split is waiting, the pause between looks doubles. */
#define MIN_PAUSE_MILLISECONDS 10
#define MAX_PAUSE_MILLISECONDS 2000

typedef struct Failure
{
	const SplitStep *step;
	const ErrorData *error;
} Failure;

static void
list_steps(void *steps)
{
	*(List **) steps = split_steps();
}

static void
advance(void *step)
{
	split_advance(step);
}

static void
note_failure(void *context)
{
	const Failure *failure = context;

	if (error_is_contention(failure->error))
		split_note_contention(failure->step);
	else
		split_note_failure(failure->step, failure->error->message);
}

static bool
take_step(SplitStep *step)
{
	Failure failure = {step, session_run(advance, step)};

	if (failure.error != NULL)
	{
		(void) session_run(note_failure, &failure);
		return false;
	}
	if (step->swapped != NULL)
		ereport(LOG, errmsg("split partition \"%s\", with a swap of %d ms",
							step->swapped,
							(int) (monotonic_now() - step->blocked_since)));
	return step->advanced;
}

/* A split that is waiting thus gets few tries while another is busy. */
static bool
take_turn(SplitStep *step)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo split",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	int64 end = monotonic_now() + TURN_MILLISECONDS;
	bool advanced = false;

	while (monotonic_now() < end && take_step(step))
	{
		advanced = true;
		MemoryContextReset(memory);
		if (!step->goes_on)
			break;
	}
	MemoryContextSwitchTo(outer);
	return advanced;
}

static void
configure(void)
{
	/* Writers wait for our locks, and a step that a crash undoes is redone. */
	background_set("synchronous_commit", "off");

	/* So autovacuum makes way for us in time, and we for users. */
	background_set("deadlock_timeout", "20ms");
	background_set("lock_timeout", "1s");
	background_set("max_parallel_maintenance_workers", "0");
	background_set("jit", "off");
}

int64
splits_duty(void)
{
	static int64 pause = MIN_PAUSE_MILLISECONDS;
	List *steps = NIL;
	ListCell *cell;
	int64 next = NEVER;
	bool advanced = false;

	configure();
	if (session_run(list_steps, &steps) != NULL)
		return monotonic_now() + MAX_PAUSE_MILLISECONDS;
	foreach(cell, steps)
	{
		SplitStep *step = lfirst(cell);

		if (step->due <= monotonic_now())
			advanced |= take_turn(step);
		next = Min(next, step->due);
	}
	pause = advanced ? MIN_PAUSE_MILLISECONDS :
					   Min(2 * pause, MAX_PAUSE_MILLISECONDS);
	return advanced ? 0 : Max(next, monotonic_now() + pause);
}

static void
survey(void *unused)
{
	split_request_oversized();
}

int64
splits_survey_duty(void)
{
	static int64 not_before;

	if (monotonic_now() < not_before)
		return not_before;
	not_before = monotonic_now() + SURVEY_MILLISECONDS;
	configure();
	return session_run(survey, NULL) != NULL ? not_before : NEVER;
}

int64
splits_recall_duty(void)
{
	static bool done;
	List *steps = NIL;

	if (done)
		return NEVER;
	if (session_run(list_steps, &steps) != NULL)
		return monotonic_now() + MAX_PAUSE_MILLISECONDS;
	if (steps != NIL)
		demand_worker(WORKER_SPLIT);
	done = true;
	return NEVER;
}
