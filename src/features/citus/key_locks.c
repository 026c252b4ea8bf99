/*
 * Locks on the keys of a distributed table, kept on the coordinator.
 *
 * One SQL transaction may write millions of items, and the lock table has no
 * room for them.  So past a limit a transaction takes only the lock that
 * stands for all of a table's keys.  The modes are:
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

#include "core/store/absence.h"
#include "core/util/statement.h"
#include "features/citus/key_locks.h"

#define MAX_KEYS 256

static int keys_locked;

static LockId
all_keys(const Table *table)
{
	return (LockId){LOCK_ALL_KEYS, table->relid};
}

/*
 * Citus's deadlock detector treats all backends that have no distributed
 * transaction as a single one, and would see cycles through those that wait
 * here.  Making an empty intermediate result starts such a transaction,
 * without reaching a node.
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
	LockId id = item_lock_id(table, key);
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

bool
key_lock(const Table *table, const Key *key, KeyLock lock)
{
	Assert(table->distributed &&
		   (key == NULL) == (lock == KEY_LOCK_BULK_WRITE));
	switch (lock)
	{
		case KEY_LOCK_WRITE:
			lock_key(table, key, RowShareLock, RowExclusiveLock);
			break;
		case KEY_LOCK_WRITE_IF_FREE:
			return lock_try(all_keys(table), RowShareLock) &&
				   lock_try(item_lock_id(table, key), ExclusiveLock);
		case KEY_LOCK_BULK_WRITE:
			acquire(all_keys(table), RowExclusiveLock);
			break;
		case KEY_LOCK_TRANSACTION:
			lock_key(table, key, ShareLock, ExclusiveLock);
			break;
		case KEY_LOCK_READ:
			acquire(all_keys(table), ShareLock);
			acquire(item_lock_id(table, key), ShareLock);
			break;
		case KEY_UNLOCK_READ:
			lock_release(item_lock_id(table, key), ShareLock);
			lock_release(all_keys(table), ShareLock);
			break;
	}
	return true;
}
