/*
 * Logs a task's errors, and keeps the latest in dynamo_internal.task_errors.
 */
#ifndef DYNAMO_TASK_FAILURE_H
#define DYNAMO_TASK_FAILURE_H

#include "core/task/task.h"

typedef struct RecordedFailure
{
	const char *task;
	const char *key;
	const char *error;
	int64 age; /* in milliseconds */
} RecordedFailure;

/* These are for round.c, which calls them between transactions. */

/* Logs each error once, until the work next succeeds. */
extern void failure_log(const Task *task, Work *work, const ErrorData *error);
extern void failure_record(const Task *task, Work *work,
						   const ErrorData *error);
extern void failure_clear(const Task *task, Work *work);

/*
 * A new worker takes over the errors of earlier ones.  It does not log them
 * again, and it goes on with their back-off.  failures_read() returns false if
 * the table is locked, and so is worth another try.
 */
extern bool failures_read(List **failures);
extern void failure_adopt(Work *work, const RecordedFailure *failure);

/*
 * Deletes an error that no longer matters, in the caller's transaction and in
 * any process.  A NULL key stands for all of the task's.
 */
extern void failure_forget(const Task *task, const char *key);

#endif
