/*
 * Runs a task in rounds.
 *
 * A round may be spread over several calls of runner_advance(), so that the
 * tasks that share a worker take turns, and each piece of work gets its batch
 * before any gets a second.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/timeout.h"

#include "core/task/failure.h"
#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/task/session.h"
#include "core/task/shortage.h"
#include "core/util/background.h"
#include "core/util/compat.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"

#define SLICE_MILLISECONDS 20
#define DEFAULT_BACKOFF ((Backoff){100, 60000})
#define LISTING_BACKOFF ((Backoff){20, 5000})

/* Any DDL can hold up a listing for a moment, which is not worth a report. */
#define LISTING_QUIET_MILLISECONDS 1000

/* Contention ends without a wake-up, so a long pause would only add delay. */
#define LONGEST_CONTENTION_PAUSE 2000

typedef struct WorkEntry
{
	char key[WORK_KEY_MAX + 1];
	Work work;
} WorkEntry;

struct TaskRunner
{
	const Task *task;
	MemoryContext memory;
	MemoryContext round_memory;
	MemoryContext batch_memory;
	HTAB *work_by_key;
	List *all_work;

	/* It has the empty key, and stands for the listing if the task has one. */
	Work *whole;

	List *round; /* the work that this round has listed */
	int position;
	const Work *current; /* set during a batch */
	bool was_woken;
	bool has_done_round;
	uint32 first_key_hash; /* of the work that the first round starts with */
	int64 due;
	int64 paced_until;
};

typedef struct Attempt
{
	Callback body;
	void *context;
} Attempt;

typedef struct BatchCall
{
	Work *work;
	int64 pause;
} BatchCall;

/* This is set while a task's code runs. */
static TaskRunner *running;

static void
report_activity(const Work *work)
{
	const char *name = running->task->name;

	pgstat_report_activity(STATE_RUNNING,
						   *work->subject == '\0' ?
							   name :
							   psprintf("%s: %s", name, work->subject));
}

static Work *
find_work(TaskRunner *runner, const char *key)
{
	MemoryContext outer;
	WorkEntry *entry;
	bool found;

	Assert(strlen(key) <= WORK_KEY_MAX);
	entry = hash_search(runner->work_by_key, key, HASH_ENTER, &found);
	if (found)
		return &entry->work;

	entry->work = (Work){entry->key, entry->key};
	entry->work.memory = AllocSetContextCreate(runner->memory, "dynamo work",
											   ALLOCSET_SMALL_SIZES);
	entry->work.state = MemoryContextAllocZero(entry->work.memory,
											   runner->task->state_size);
	outer = MemoryContextSwitchTo(runner->memory);
	runner->all_work = lappend(runner->all_work, &entry->work);
	MemoryContextSwitchTo(outer);
	return &entry->work;
}

static void
add_to_round(Work *work)
{
	MemoryContext outer = MemoryContextSwitchTo(running->round_memory);

	if (!work->is_listed)
		running->round = lappend(running->round, work);
	work->is_listed = work->was_ever_listed = true;
	MemoryContextSwitchTo(outer);
}

Work *
task_work(const char *key, const char *subject)
{
	Work *work = find_work(running, key);

	Assert(work != running->whole);
	if (subject != NULL && strcmp(subject, work->subject) != 0)
	{
		work->subject = MemoryContextStrdup(work->memory, subject);
		if (work == running->current)
			report_activity(work);
	}
	add_to_round(work);
	return work;
}

Work *
task_table_work(const char *key, const char *table_name)
{
	Work *work = task_work(key, table_name);

	work->is_table = true;
	return work;
}

bool
task_keep_work(void)
{
	const ListCell *cell;

	if (!running->has_done_round)
		return false;
	foreach(cell, running->all_work)
	{
		Work *work = lfirst(cell);

		/* Other work is only known from a recorded error. */
		if (work->was_ever_listed)
			add_to_round(work);
	}
	return running->round != NIL;
}

static void
run_with_timeout(void *context)
{
	const Attempt *attempt = context;

	if (running->task->timeout > 0)
		enable_timeout_after(STATEMENT_TIMEOUT, running->task->timeout);
	attempt->body(attempt->context);
}

const ErrorData *
task_try(Callback body, void *context)
{
	return session_run(run_with_timeout, &(Attempt){body, context});
}

static void
back_off(Work *work, const ErrorData *error)
{
	const Task *task = running->task;
	Backoff backoff = task->backoff.first > 0 ? task->backoff :
												DEFAULT_BACKOFF;
	int64 pause;

	if (work == running->whole && task->list != NULL)
		backoff = LISTING_BACKOFF;
	else if (task->retries_itself)
		return;

	/* When pauses double, each is about as long as all those before it. */
	pause = Max(backoff_pause(backoff, work->failures),
				Min(work->inherited_pause, backoff.longest));
	if (error_is_contention(error))
		pause = Min(pause, LONGEST_CONTENTION_PAUSE);
	work->due = work->retry_at = monotonic_now() + pause;
}

/* A later failure in the same round is logged, but the first one is shown. */
static void
fail(Work *work, const ErrorData *error, int quiet_contention)
{
	bool is_first = !work->has_failed;

	if (is_first)
	{
		if (work->failures == 0)
			work->failing_since = monotonic_now();
		back_off(work, error);
		work->failures++;
		work->has_failed = true;
	}
	if (task_is_helper() ||
		(error_is_contention(error) &&
		 monotonic_now() - work->failing_since < quiet_contention))
		return;
	failure_log(running->task, work, error);
	if (is_first || !work->has_error_row)
		failure_record(running->task, work, error);
}

void
task_fail(Work *work, const ErrorData *error)
{
	fail(work, error, 0);
}

void
task_fail_unless_brief(Work *work, const ErrorData *error)
{
	fail(work, error, running->task->quiet_contention);
}

const ErrorData *
task_transaction(Work *work, Callback body, void *context)
{
	const ErrorData *error = task_try(body, context);

	if (error != NULL)
		task_fail_unless_brief(work, error);
	return error;
}

void
task_succeed(Work *work)
{
	work->failures = work->inherited_pause = 0;
	failure_clear(running->task, work);
}

bool
task_was_woken(void)
{
	return running->was_woken;
}

bool
task_is_woken_again(void)
{
	return schedule_is_woken(running->task);
}

int
task_call_helpers(int count)
{
	if (task_is_helper() || shortage_tasks_are_waiting() ||
		shortage_process_is_asked_for())
		return 0;
	return schedule_wake_helpers(running->task, count);
}

bool
task_is_helper(void)
{
	return schedule_is_helping();
}

bool
task_is_running(const Task *task)
{
	return running != NULL && running->task == task;
}

static void
call_list(void *unused)
{
	if (extension_is_installed())
		running->task->list();
}

static void
call_batch(void *context)
{
	BatchCall *call = context;

	if (extension_is_installed())
		call->pause = running->task->batch(call->work);
}

static void
call_run(void *context)
{
	BatchCall *call = context;

	call->pause = running->task->run(call->work);
}

/* Nothing says what state an error outside a transaction has left behind. */
static NORETURN void
fail_and_exit(Work *work, const ErrorData *error)
{
	LWLockReleaseAll();
	AbortOutOfAnyTransaction();
	InvalidateSystemCaches(); /* decoding leaves old catalog rows there */
	task_fail(work, error);
	proc_exit(1);
}

static void
run_batch(Work *work)
{
	const Task *task = running->task;
	BatchCall call = {work, NEVER};
	const ErrorData *error;

	report_activity(work);
	if (task->batch != NULL)
		(void) task_transaction(work, call_batch, &call);
	else if ((error = catch_error(call_run, &call)) != NULL)
		fail_and_exit(work, error);

	if (!work->has_failed || task->retries_itself)
		work->due = call.pause == NEVER ? NEVER : monotonic_now() + call.pause;
	if (!work->has_failed && !work->keeps_error)
		task_succeed(work);
}

static uint32
key_hash_of(const Work *work)
{
	return string_hash(work->key, WORK_KEY_MAX + 1);
}

/* Keeps the order, so that all work has its turn over several processes. */
static void
rotate_round(TaskRunner *runner)
{
	List *round = runner->round;

	for (int i = 1; i < list_length(round); i++)
	{
		if (key_hash_of(list_nth(round, i)) != runner->first_key_hash)
			continue;
		runner->round = list_copy_tail(round, i);
		runner->round = list_concat(runner->round, list_truncate(round, i));
		return;
	}
}

/* Returns false if the listing failed, and so says nothing about the work. */
static bool
begin_round(TaskRunner *runner)
{
	const ErrorData *error;
	ListCell *cell;

	MemoryContextReset(runner->round_memory);
	MemoryContextSwitchTo(runner->round_memory);
	foreach(cell, runner->all_work)
	{
		Work *work = lfirst(cell);

		work->is_listed = work->has_failed = false;
	}

	/* A wake-up outlasts a listing that fails. */
	runner->was_woken |= schedule_take_wakeup(runner->task);
	if (runner->task->list == NULL)
	{
		runner->whole->due = 0;
		add_to_round(runner->whole);
		return true;
	}

	report_activity(runner->whole);
	error = task_try(call_list, NULL);
	if (error != NULL)
		fail(runner->whole, error,
			 Max(runner->task->quiet_contention, LISTING_QUIET_MILLISECONDS));
	else
		task_succeed(runner->whole);
	if (!runner->has_done_round && runner->first_key_hash != 0)
		rotate_round(runner);
	return error == NULL;
}

static void
forget_work(TaskRunner *runner, Work *work)
{
	MemoryContextDelete(work->memory);
	hash_search(runner->work_by_key, work->key, HASH_REMOVE, NULL);
}

/* Work that was not listed is over, and so is its error. */
static void
end_round(TaskRunner *runner)
{
	ListCell *cell;

	runner->due = NEVER;
	foreach(cell, runner->all_work)
	{
		Work *work = lfirst(cell);

		if (work->is_listed)
			runner->due = Min(runner->due, Max(work->due, work->retry_at));
		else if (work != runner->whole)
			failure_clear(runner->task, work);

		/* The row could not be deleted, so another round must try again. */
		if (work->is_row_stale)
		{
			int64 soon = monotonic_now() + LONGEST_CONTENTION_PAUSE;

			runner->due = Min(runner->due, soon);
		}
		else if (!work->is_listed && work != runner->whole)
		{
			runner->all_work = foreach_delete_current(runner->all_work, cell);
			forget_work(runner, work);
		}
	}
	runner->was_woken = false;
	runner->has_done_round = true;
	runner->paced_until = monotonic_now() + runner->task->pace;
}

static void
advance(TaskRunner *runner)
{
	int64 end = monotonic_now() + SLICE_MILLISECONDS;

	if (runner->round == NIL && !begin_round(runner))
	{
		runner->round = NIL;
		runner->due = runner->whole->retry_at;
		return;
	}
	MemoryContextSwitchTo(runner->batch_memory);
	while (runner->position < list_length(runner->round))
	{
		Work *work = list_nth(runner->round, runner->position++);

		if (Max(work->due, work->retry_at) > monotonic_now())
		{
			if (work->is_row_stale)
				failure_clear(runner->task, work);
			continue;
		}
		runner->current = work;
		run_batch(work);
		runner->current = NULL;
		MemoryContextReset(runner->batch_memory);
		if (monotonic_now() >= end &&
			runner->position < list_length(runner->round))
			return;
	}
	end_round(runner);
	runner->round = NIL;
	runner->position = 0;
	MemoryContextReset(runner->batch_memory);
}

/*
 * Returns the names and earlier values, which undo it when they are applied.
 */
static const char *const *
apply_settings(const char *const *settings)
{
	const char **earlier;
	int count = 0;

	while (settings != NULL && settings[count] != NULL)
		count += 2;
	earlier = palloc0((count + 1) * sizeof(char *));
	for (int i = 0; i < count; i += 2)
	{
		earlier[i] = settings[i];
		earlier[i + 1] = pstrdup(GetConfigOption(settings[i], false, false));
		background_set(settings[i], settings[i + 1]);
	}
	return earlier;
}

static void
run_as_task(TaskRunner *runner, void (*body)(TaskRunner *runner))
{
	MemoryContext outer = CurrentMemoryContext;
	const char *const *earlier = apply_settings(runner->task->settings);

	Assert(running == NULL);
	running = runner;
	body(runner);
	running = NULL;
	MemoryContextSwitchTo(outer);
	(void) apply_settings(earlier);
	pgstat_report_activity(STATE_IDLE, NULL);
}

void
runner_advance(TaskRunner *runner)
{
	run_as_task(runner, advance);
}

static void
wind_down(TaskRunner *runner)
{
	runner->task->wind_down();
}

void
runner_wind_down(TaskRunner *runner)
{
	if (runner->task->wind_down != NULL)
		run_as_task(runner, wind_down);
}

void
runner_resume_at(TaskRunner *runner, uint32 key_hash)
{
	runner->first_key_hash = key_hash;
}

static bool
other_work_needs_process(const TaskRunner *runner)
{
	const ListCell *cell;

	foreach(cell, runner->round)
	{
		const Work *work = lfirst(cell);

		if (work != runner->current && work->needs_this_process &&
			work->failures == 0)
			return true;
	}
	return false;
}

void
runner_move_to_new_process(void)
{
	if (running != NULL && running->current != NULL)
	{
		if (other_work_needs_process(running))
			return;
		schedule_resume_at(
			(ResumePoint){running->task, key_hash_of(running->current)});
		running->current = NULL;
		if (running->task->wind_down != NULL)
			running->task->wind_down();
	}
	schedule_come_back_at(monotonic_now());
	schedule_exit();
}

int64
runner_due(const TaskRunner *runner)
{
	if (runner->round != NIL)
		return 0;
	if (!schedule_is_woken(runner->task))
		return runner->due;
	if (schedule_is_hurried(runner->task))
		return Min(runner->due, runner->whole->retry_at);
	return Min(runner->due, Max(runner->paced_until, runner->whole->retry_at));
}

bool
runner_is_in_first_round(const TaskRunner *runner)
{
	return runner->round != NIL && !runner->has_done_round;
}

int64
runner_restart_cost(const TaskRunner *runner)
{
	const ListCell *cell;
	int64 cost = 0;

	foreach(cell, runner->all_work)
		cost = Max(cost, ((const Work *) lfirst(cell))->restart_cost);
	return cost;
}

TaskRunner *
runner_new(const Task *task)
{
	HASHCTL layout = {.keysize = WORK_KEY_MAX + 1,
					  .entrysize = sizeof(WorkEntry),
					  .hcxt = CurrentMemoryContext};
	TaskRunner *runner = palloc0(sizeof(TaskRunner));

	runner->task = task;
	runner->was_woken = true;
	runner->memory = CurrentMemoryContext;
	runner->round_memory = AllocSetContextCreate(runner->memory,
												 "dynamo round",
												 ALLOCSET_DEFAULT_SIZES);
	runner->batch_memory = AllocSetContextCreate(runner->memory,
												 "dynamo batch",
												 ALLOCSET_DEFAULT_SIZES);
	runner->work_by_key = hash_create("dynamo work", 16, &layout,
									  HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
	runner->whole = find_work(runner, "");
	return runner;
}

static void
adopt(TaskRunner *runner, const RecordedFailure *failure)
{
	Work *work = find_work(runner, failure->key);

	failure_adopt(work, failure);

	/* Only a batch can tell whether the error still holds. */
	work->due = runner->due = 0;
}

bool
runners_load_errors(const List *runners)
{
	List *failures = NIL;
	ListCell *cell;

	if (!failures_read(&failures))
		return false;
	foreach(cell, failures)
	{
		const RecordedFailure *failure = lfirst(cell);

		for (int i = 0; i < list_length(runners); i++)
		{
			TaskRunner *runner = list_nth(runners, i);

			if (strcmp(runner->task->name, failure->task) == 0)
				adopt(runner, failure);
		}
	}
	return true;
}
