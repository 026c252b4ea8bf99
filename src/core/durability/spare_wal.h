/* WAL segments that are made before a commit needs them. */
#ifndef DYNAMO_DURABILITY_SPARE_WAL_H
#define DYNAMO_DURABILITY_SPARE_WAL_H

extern void spare_wal_init(void);

/*
 * Makes one spare segment if any is missing, and returns the milliseconds
 * until the next call, or NEVER.  The caller's latch is set when commits have
 * begun to use a spare.  Only the launcher calls this.
 */
extern int64 spare_wal_replenish(void);

#endif
