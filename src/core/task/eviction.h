/* Ends workers that are in somebody's way. */
#ifndef DYNAMO_TASK_EVICTION_H
#define DYNAMO_TASK_EVICTION_H

#include "core/task/task.h"

/*
 * A task declares a long statement on a table, which it can start afresh.
 * InvalidOid says that the statement is over.
 */
extern void task_allow_eviction(Oid relid);

/*
 * Ends the workers that are in such a statement on the table, or on any table
 * for InvalidOid.  They come back, so first take a lock that keeps them out.
 */
extern void tasks_evict(Oid database, Oid relid);

/*
 * Ends the task's worker, and waits until it has left or the deadline has
 * come.  The caller must have locked the database exclusively, which keeps any
 * other worker from the task.
 */
extern void task_stop_worker(const Task *task, Oid database, int64 deadline);

/* Ends that worker if its task has long been waiting for a transaction. */
extern void task_evict_if_blocked(int pid);

#endif
