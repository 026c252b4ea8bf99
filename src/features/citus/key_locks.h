/*
 * Locks on the keys of a distributed table, kept on the coordinator.
 *
 * No snapshot spans the nodes, and no lock on one of them covers an absent
 * item.  Every request passes through the coordinator, and so can lock there.
 */
#ifndef DYNAMO_CITUS_KEY_LOCKS_H
#define DYNAMO_CITUS_KEY_LOCKS_H

#include "core/table/keys.h"
#include "core/util/lock.h"

/* Stands for the item, in any table. */
extern LockId key_lock_id(const Table *table, const Key *key);

/* Until commit, these keep out transactional operations on the items. */
extern void key_lock_for_write(const Table *table, const Key *key);
extern void key_lock_for_bulk_write(const Table *table);

/* Never waits.  The caller keeps to a few hundred keys. */
extern bool key_try_lock_for_write(const Table *table, const Key *key);

/* Until commit, this keeps out every API write too. */
extern void key_lock_for_transaction(const Table *table, const Key *key);

/* Keeps out API writes, and waits for those in progress. */
extern void key_lock_for_read(const Table *table, const Key *key);
extern void key_unlock_after_read(const Table *table, const Key *key);

#endif
