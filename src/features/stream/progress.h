/* How far the worker has got, so that readers can see their own writes. */
#ifndef DYNAMO_STREAM_PROGRESS_H
#define DYNAMO_STREAM_PROGRESS_H

#include "access/xlogdefs.h"

#include "features/stream/stream.h"

/* A worker that is further behind than this is not waited for. */
#define PROGRESS_WAIT_SECONDS 1

extern void progress_init(void);

/* For the worker: all that committed before the position is in the log. */
extern void progress_publish(XLogRecPtr position);

/*
 * A position past the stream's commits so far.  Invalid on a standby.  For a
 * distributed table it waits, up to PROGRESS_WAIT_SECONDS, to collect them.
 */
extern XLogRecPtr progress_target(const Stream *stream);

/* Wakes the worker if not.  True as well if no worker is running. */
extern bool progress_has_reached(XLogRecPtr position);

/* Waits for that, up to PROGRESS_WAIT_SECONDS. */
extern void progress_await(XLogRecPtr position);

/* Likewise, but true only if a worker has really got there in that time. */
extern bool progress_confirm(XLogRecPtr position, int milliseconds);

/* Waits until the log has the stream's commits so far, or raises an error. */
extern void progress_require(int64 stream_id);

#endif
