/* A clock that never jumps, for deadlines and pauses. */
#ifndef DYNAMO_UTIL_MONOTONIC_H
#define DYNAMO_UTIL_MONOTONIC_H

#include "port/atomics.h"

/* A time, or a delay, that never comes. */
#define NEVER PG_INT64_MAX

/*
 * Returns milliseconds since an arbitrary moment, the same in all processes.
 */
extern int64 monotonic_now(void);

/* The same in microseconds. */
extern int64 monotonic_microseconds(void);

/* Moves a time in shared memory to this one, unless it is already later. */
extern void monotonic_advance(pg_atomic_uint64 *shared, int64 time);

/* Returns the milliseconds that are left, or 0 if the time has passed. */
extern int64 monotonic_until(int64 deadline);

/* Sleeps in any process, also inside a transaction.  It can be cancelled. */
extern void monotonic_sleep(long milliseconds);

#endif
