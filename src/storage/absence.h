/*
 * Locking an item that may be absent, and so have no row to lock.  For a
 * distributed table, see key_locks.h instead.
 */
#ifndef DYNAMO_ABSENCE_H
#define DYNAMO_ABSENCE_H

#include "access/transam.h"

#include "catalog/keys.h"

/* Around a statement that may insert the item. */
extern void absence_begin_insert(const Table *table, const Key *key);
extern void absence_end_insert(const Table *table, const Key *key);

/* Keeps such statements out, until unlocked or the transaction ends. */
extern void absence_lock(const Table *table, const Key *key);
extern void absence_unlock(const Table *table, const Key *key);

/* Another transaction that has inserted the item and not ended, if any. */
extern TransactionId absence_find_inserter(const Table *table, const Key *key);

#endif
