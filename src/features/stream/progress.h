/*
 * How far the stream task has decoded, so that readers can see their own
 * writes.
 */
#ifndef DYNAMO_STREAM_PROGRESS_H
#define DYNAMO_STREAM_PROGRESS_H

#include "access/xlogdefs.h"

#include "features/stream/stream.h"

/* A reader waits no longer than this for the stream task. */
#define PROGRESS_WAIT_SECONDS 1

extern void progress_init(void);

/*
 * The stream task calls this once all that committed before the position is in
 * the log.
 */
extern void progress_publish(XLogRecPtr position);

/*
 * Returns a WAL position past the stream's commits so far, or
 * InvalidXLogRecPtr on a standby.  For a distributed table, it first waits up
 * to PROGRESS_WAIT_SECONDS for the changes to be collected.
 */
extern XLogRecPtr progress_target(const Stream *stream);

/*
 * Returns true if the stream task has reached the position, or is not running.
 * Otherwise it wakes the task.
 */
extern bool progress_has_reached(XLogRecPtr position);

/* Waits up to PROGRESS_WAIT_SECONDS for progress_has_reached(). */
extern void progress_await(XLogRecPtr position);

/*
 * Waits too, but returns true only if a running stream task has reached the
 * position in the given time.
 */
extern bool progress_confirm(XLogRecPtr position, int milliseconds);

/* Waits until the log has the stream's commits so far, or raises an error. */
extern void progress_require(int64 stream_id);

#endif
