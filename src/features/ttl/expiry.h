/*
 * A table's time to live, and the btrees that find its expired items.
 *
 * The definition says what is wanted.  Each partition has an index of its own,
 * and the status follows from comparing the two.
 */
#ifndef DYNAMO_TTL_EXPIRY_H
#define DYNAMO_TTL_EXPIRY_H

#include "core/table/table.h"

typedef enum ExpiryStatus
{
	EXPIRY_DISABLED,
	EXPIRY_ENABLING,
	EXPIRY_ENABLED,
	EXPIRY_DISABLING
} ExpiryStatus;

extern ExpiryStatus expiry_status(const Table *table);

/* These two are for a table whose status is not EXPIRY_DISABLED. */
extern Str expiry_attribute(const Table *table);
extern char *expiry_sql(const Table *table); /* an item's time, as float8 */

/* The names of all such tables. */
extern List *expiry_tables(void);

/*
 * Takes a TimeToLiveSpecification that suits the status.  The caller holds
 * ShareUpdateExclusiveLock.  A large table is left to the worker.
 */
extern void expiry_change(const Table *table, const Json *specification);

/*
 * For a worker.  The table is not being restored, and its time to live cannot
 * change until the transaction ends.  NULL if it is gone.
 */
extern Table *expiry_open(const char *table_name);

/*
 * Builds or drops one index without blocking writers, or returns false if none
 * is left.  It commits transactions, so the caller must be the only work of a
 * session_run(), as a superuser.
 */
extern bool expiry_advance(const char *table_name);

#endif
