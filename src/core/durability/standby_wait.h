/* Waits for the synchronous standbys in a background worker. */
#ifndef DYNAMO_DURABILITY_STANDBY_WAIT_H
#define DYNAMO_DURABILITY_STANDBY_WAIT_H

#include "access/xlogdefs.h"

/* How often a waiter that nobody wakes looks at the standbys' position. */
#define STANDBY_RECHECK_MILLISECONDS 10

extern void standby_wait_init(void);

extern bool standbys_are_named(void);
extern bool standbys_have(XLogRecPtr position);

/*
 * Returns only once the synchronous standbys, if any, have flushed this far.
 * The position must be the end of a WAL record or page.  The caller must be a
 * background worker with synchronous_commit on.  This may reload the
 * configuration files.
 */
extern void standbys_await(XLogRecPtr position);

#endif
