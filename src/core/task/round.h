/*
 * Runs a task in rounds.  A round lists the task's work, and then gives one
 * batch to each piece that is due.
 */
#ifndef DYNAMO_TASK_ROUND_H
#define DYNAMO_TASK_ROUND_H

#include "core/task/task.h"
#include "core/util/catch.h"

/*
 * The first group of functions is for a task's own list(), batch() and run().
 */

/*
 * Lists a piece of work, which is due at once if it is new.  The key has at
 * most WORK_KEY_MAX bytes.  A NULL subject keeps the one that it has.
 */
#define WORK_KEY_MAX 300
extern Work *task_work(const char *key, const char *subject);

/* The same, for work on a table. */
extern Work *task_table_work(const char *key, const char *table_name);

/* Lists all that the last round did.  Returns false if that was nothing. */
extern bool task_keep_work(void);

/* Runs a transaction, and returns NULL or its error, which it also reports. */
extern const ErrorData *task_transaction(Work *work, Callback body,
										 void *context);

/* The same in two steps, for a task that decides what counts as a failure. */
extern const ErrorData *task_try(Callback body, void *context);
extern void task_fail(Work *work, const ErrorData *error);

/* Like task_transaction(), this goes by the task's quiet_contention. */
extern void task_fail_unless_brief(Work *work, const ErrorData *error);

/*
 * Clears the error of work that has keeps_error.  Call it between
 * transactions.
 */
extern void task_succeed(Work *work);

/* Did a wake-up start this round?  Has another come since? */
extern bool task_was_woken(void);
extern bool task_is_woken_again(void);

/*
 * A task that has more work than one worker can do calls this in each list().
 * Up to so many helpers then run rounds of the same task, if processes are
 * free.  Returns how many are running.  A helper leaves whenever it must, and
 * reports no errors, so the task's own worker must come to all the work too.
 */
extern int task_call_helpers(int count);
extern bool task_is_helper(void);

/* Any code may ask this.  It is false outside the task's worker. */
extern bool task_is_running(const Task *task);

/* The rest are for a worker, which has a TaskRunner for each of its tasks. */
typedef struct TaskRunner TaskRunner;

/* It lives in the current memory context. */
extern TaskRunner *runner_new(const Task *task);

/* Has the first round start with the work whose key has this hash. */
extern void runner_resume_at(TaskRunner *runner, uint32 key_hash);

/*
 * Ends the process, and has a new one start with the present batch.  Returns
 * if that must wait for other work.
 */
extern void runner_move_to_new_process(void);

/*
 * Learns of the errors that earlier workers recorded for these runners' tasks.
 * Returns false if it should be tried again later.
 */
extern bool runners_load_errors(const List *runners);

extern bool runner_is_in_first_round(const TaskRunner *runner);

/* Returns the greatest restart_cost of its work. */
extern int64 runner_restart_cost(const TaskRunner *runner);

/* Returns when it next has something to do, by monotonic_now(). */
extern int64 runner_due(const TaskRunner *runner);

/* Works for a few milliseconds, or for one batch if that takes longer. */
extern void runner_advance(TaskRunner *runner);

extern void runner_wind_down(TaskRunner *runner);

#endif
