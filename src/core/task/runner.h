/* The loop of a worker that serves one database. */
#ifndef DYNAMO_TASK_RUNNER_H
#define DYNAMO_TASK_RUNNER_H

#include "postmaster/bgworker.h"

#include "core/task/demand.h"

extern BackgroundWorker runner_describe(Oid database, WorkerKind kind);

#endif
