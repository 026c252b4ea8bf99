/* The one place under max_worker_processes that is kept for tasks. */
#ifndef DYNAMO_TASK_RESERVE_H
#define DYNAMO_TASK_RESERVE_H

#include "core/task/schedule.h"

extern void reserve_init(void);

/*
 * The launcher calls this to take the place, if one is free and it has none.
 */
extern void reserve_claim_place(void);

/* Gives the reserved worker an assignment.  Returns false if it has one. */
extern bool reserve_offer(const Wakeup *wakeup);

/* Returns the reserved worker's pid, or 0. */
extern int reserve_pid(void);

/* Makes this process the reserved worker, and waits for its assignment. */
extern Wakeup reserve_await_offer(void);

#endif
