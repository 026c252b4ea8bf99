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

/* Returns the SQL for an item's expiry time, as float8. */
extern char *expiry_sql(const Table *table);

/* Returns the names of the tables whose status is not EXPIRY_DISABLED. */
extern List *expiry_tables(void);

/*
 * Applies a TimeToLiveSpecification, which must suit the status.  The caller
 * holds ShareUpdateExclusiveLock.  A large table's indexes are left to
 * ttl_index_task.
 */
extern void expiry_change(const Table *table, const Json *specification);

/*
 * Opens a table for the TTL tasks, or returns NULL if it is gone.  On return
 * the table is not being restored, and its time to live cannot change until
 * the transaction ends.
 */
extern Table *expiry_open(const char *table_name);

/*
 * Builds or drops one index without blocking writers, or returns false if none
 * is left.  It commits transactions, so the caller must be the only work of a
 * task_try(), and run as a superuser.
 */
extern bool expiry_advance(const char *table_name);

#endif
