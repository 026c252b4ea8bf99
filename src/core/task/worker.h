/* A process of the pool that runs background tasks. */
#ifndef DYNAMO_TASK_WORKER_H
#define DYNAMO_TASK_WORKER_H

#include "postmaster/bgworker.h"

#include "core/task/schedule.h"

/* Describes a new worker, whose first assignment is the wake-up's. */
extern BackgroundWorker worker_describe(const Wakeup *wakeup);

#endif
