/* The duties that expire items.  See Duty in core/task/runner.c. */
#ifndef DYNAMO_TTL_TASKS_H
#define DYNAMO_TTL_TASKS_H

extern int64 ttl_sweep_duty(void);

/* It can wait for long, so it needs a worker to itself. */
extern int64 ttl_indexes_duty(void);

#endif
