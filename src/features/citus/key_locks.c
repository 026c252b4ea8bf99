/*
 * Locks on the keys of a distributed table, kept on the coordinator.
 *
 * One SQL transaction may write millions of items, and the lock table has no
 * room for them.  So past a limit it locks all of a table's keys at once:
 *
 *                       each key, and all     or else all
 *     write             Exclusive, RowShare   RowExclusive
 *     transaction       Exclusive, Share      Exclusive
 *     transactional get Share, Share
 *
 * Plain writes then do not wait for each other, except on their rows.
 */
#include "postgres.h"

#include "access/xact.h"

#include "core/util/statement.h"
#include "features/citus/key_locks.h"

#define MAX_KEYS 256

static int keys_locked;

LockId
key_lock_id(const Table *table, const Key *key)
{
	LockId id = lock_id(LOCK_ITEM_KEY, key->partition->text, table->relid);

	return key->sort ? lock_id(LOCK_ITEM_KEY, key->sort->text, id.hash) : id;
}

static LockId
all_keys(const Table *table)
{
	return (LockId){LOCK_ALL_KEYS, table->relid};
}

/*
 * Citus's deadlock detector takes all backends that have no distributed
 * transaction for one, and would see cycles through those that wait here.
 * Making an empty result starts such a transaction, without reaching a node.
 */
static void
acquire(LockId id, LOCKMODE mode)
{
	if (lock_try(id, mode))
		return;
	statement_run_internal("SELECT create_intermediate_result('dynamo_wait', "
						   "'SELECT 1 WHERE false') "
						   "FROM get_current_transaction_id() "
						   "WHERE transaction_number = 0",
						   NULL, NULL, NULL);
	lock_acquire(id, mode);
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	keys_locked = 0;
}

static void
lock_key(const Table *table, const Key *key, LOCKMODE with_key,
		 LOCKMODE instead)
{
	static bool counting;
	LockId id = key_lock_id(table, key);
	bool held = lock_is_held(id, ExclusiveLock);

	if (!counting)
		RegisterXactCallback(on_transaction_event, NULL);
	counting = true;

	if (!held && keys_locked == MAX_KEYS)
	{
		acquire(all_keys(table), instead);
		return;
	}
	acquire(all_keys(table), with_key);
	acquire(id, ExclusiveLock);
	keys_locked += !held;
}

void
key_lock_for_write(const Table *table, const Key *key)
{
	lock_key(table, key, RowShareLock, RowExclusiveLock);
}

bool
key_try_lock_for_write(const Table *table, const Key *key)
{
	return lock_try(all_keys(table), RowShareLock) &&
		   lock_try(key_lock_id(table, key), ExclusiveLock);
}

void
key_lock_for_bulk_write(const Table *table)
{
	acquire(all_keys(table), RowExclusiveLock);
}

void
key_lock_for_transaction(const Table *table, const Key *key)
{
	lock_key(table, key, ShareLock, ExclusiveLock);
}

void
key_lock_for_read(const Table *table, const Key *key)
{
	acquire(all_keys(table), ShareLock);
	acquire(key_lock_id(table, key), ShareLock);
}

void
key_unlock_after_read(const Table *table, const Key *key)
{
	lock_release(key_lock_id(table, key), ShareLock);
	lock_release(all_keys(table), ShareLock);
}
