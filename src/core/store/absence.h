/*
 * Locking an item that may be absent, and so have no row to lock.  For a
 * distributed table, see features/citus/key_locks.h instead.
 */
#ifndef DYNAMO_STORE_ABSENCE_H
#define DYNAMO_STORE_ABSENCE_H

#include "access/transam.h"

#include "core/table/keys.h"
#include "core/util/lock.h"

typedef enum AbsenceMode
{
	ABSENCE_INSERT = RowExclusiveLock, /* around a statement that may insert */
	ABSENCE_KEEP = ExclusiveLock	   /* keeps such statements out */
} AbsenceMode;

extern void absence_init(void);

/*
 * Call this before writing any row.  It waits while another transaction holds
 * ABSENCE_KEEP on the key.
 */
extern void absence_before_write(const Table *table, const Key *key);

/*
 * Between these calls absence_before_write() skips the key, because the API
 * takes its own locks.
 */
extern void absence_begin_api_write(const Table *table, const Key *key);
extern void absence_end_api_write(void);

/* The lock lasts until absence_unlock() or the end of the transaction. */
extern void absence_lock(const Table *table, const Key *key, AbsenceMode mode);
extern void absence_unlock(const Table *table, const Key *key,
						   AbsenceMode mode);

/*
 * Returns another running transaction that has inserted the item, or
 * InvalidTransactionId.
 */
extern TransactionId absence_find_inserter(const Table *table, const Key *key);

/* Returns the lock that stands for the item, in any table. */
extern LockId item_lock_id(const Table *table, const Key *key);

#endif
