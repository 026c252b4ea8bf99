/* Which kinds of request have lately held up this HTTP worker. */
#ifndef DYNAMO_HTTP_STALLS_H
#define DYNAMO_HTTP_STALLS_H

#include "core/request/fast_path.h"
#include "core/request/operation.h"

/* The record of one operation on one table. */
typedef struct Stalls Stalls;

/* The request need not have been validated. */
extern Stalls *stalls_find(const Operation *operation, const Json *request);

/*
 * Call this once for each request.  Returns true if the request should skip
 * the fast path, and then sets its workload.
 */
extern bool stalls_divert(Stalls *stalls, Workload *workload);

/* Records an attempt that was wasted, or that waited for a disk. */
extern void stalls_add(Stalls *stalls, int64 microseconds, Workload workload);

/* These record and report whether the last one kept its executor for long. */
extern void stalls_note_run(Stalls *stalls, int64 milliseconds);
extern bool stalls_ran_long(const Stalls *stalls);

#endif
