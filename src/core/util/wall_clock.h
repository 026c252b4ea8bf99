/* Times in milliseconds since 1970, which outlast a process and a boot. */
#ifndef DYNAMO_UTIL_WALL_CLOCK_H
#define DYNAMO_UTIL_WALL_CLOCK_H

#include "utils/timestamp.h"

/* Add this to a TimestampTz to get microseconds since 1970. */
#define UNIX_EPOCH_OFFSET \
	((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY)

static inline int64
wall_clock_at(TimestampTz time)
{
	return (time + UNIX_EPOCH_OFFSET) / 1000;
}

static inline int64
wall_clock(void)
{
	return wall_clock_at(GetCurrentTimestamp());
}

/* Formats a time to the second, like 2026-01-01T00:00:00Z. */
extern char *wall_clock_in_iso(TimestampTz time);

#endif
