/*
 * Locking an item that may be absent, and so have no row to lock.  For a
 * distributed table, see key_locks.h instead.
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

/* For every row that is about to be written.  Waits while its key is kept. */
extern void absence_before_write(const Table *table, const Key *key);

/* Between these, that key does not wait: the API takes its own locks. */
extern void absence_begin_api_write(const Table *table, const Key *key);
extern void absence_end_api_write(void);

/* Until unlocked, or the transaction ends. */
extern void absence_lock(const Table *table, const Key *key, AbsenceMode mode);
extern void absence_unlock(const Table *table, const Key *key,
						   AbsenceMode mode);

/* Another transaction that has inserted the item and not ended, if any. */
extern TransactionId absence_find_inserter(const Table *table, const Key *key);

/* Returns the lock that stands for the item, in any table. */
extern LockId item_lock_id(const Table *table, const Key *key);

#endif
