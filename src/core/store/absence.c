/*
 * Locking an item that may be absent.
 *
 * A heavyweight lock on the key stands in for the row lock.  Inserts take it
 * in a shared mode, and release it once the row is in the primary key, since
 * one SQL transaction may insert millions.  So a transaction that takes the
 * lock exclusively must also look for an uncommitted row.
 *
 * Plain SQL cannot hold the lock even that long, because COPY writes a
 * thousand rows before it indexes any.  So plain SQL waits for the lock twice
 * and never keeps it.  The first wait is before the write.  The second is
 * after the row is in the primary key and before the commit, in case a
 * transaction found the item absent in between.  api/transaction/README.md has
 * the argument.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "utils/snapmgr.h"

#include "core/store/absence.h"
#include "core/store/direct_partition.h"
#include "core/store/lookup.h"
#include "core/util/lock.h"

/* A row is in the primary key by the time this many more have been written. */
#define UNCHECKED_ROWS 2048

/* A ring of the keys that plain SQL last wrote in this transaction. */
static uint64 unchecked[UNCHECKED_ROWS];
static uint64 plain_writes;

/* The hash of the key that the API is writing, or 0. */
static uint64 api_key;

static void
await_key_lock(uint64 key_hash)
{
	LockId id = {LOCK_ITEM_KEY, key_hash};

	lock_acquire(id, ABSENCE_INSERT);
	lock_release(id, ABSENCE_INSERT);
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
	{
		for (uint64 i = 0; i < Min(plain_writes, UNCHECKED_ROWS); i++)
			await_key_lock(unchecked[i]);
	}
	plain_writes = 0;
	api_key = 0;
}

void
absence_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
}

void
absence_begin_api_write(const Table *table, const Key *key)
{
	api_key = item_lock_id(table, key).hash;
}

void
absence_end_api_write(void)
{
	api_key = 0;
}

void
absence_before_write(const Table *table, const Key *key)
{
	uint64 key_hash = item_lock_id(table, key).hash;
	uint64 *place = &unchecked[plain_writes % UNCHECKED_ROWS];

	if (key_hash == api_key || table->is_shard)
		return;
	await_key_lock(key_hash);
	if (plain_writes >= UNCHECKED_ROWS)
		await_key_lock(*place);
	*place = key_hash;
	plain_writes++;
}

void
absence_lock(const Table *table, const Key *key, AbsenceMode mode)
{
	lock_acquire(item_lock_id(table, key), mode);
}

void
absence_unlock(const Table *table, const Key *key, AbsenceMode mode)
{
	lock_release(item_lock_id(table, key), mode);
}

/*
 * This bypasses SQL, which cannot see uncommitted rows.  It reads only the
 * inserter's transaction id, and never the item.
 */
TransactionId
absence_find_inserter(const Table *table, const Key *key)
{
	Relation partition = partition_open(table->relid,
										key_column_type(key->partition->type),
										key->pk, AccessShareLock);
	TransactionId inserter = InvalidTransactionId;
	SnapshotData dirty = {0};
	SysScanDesc scan;

	Assert(lock_is_held(item_lock_id(table, key), ABSENCE_KEEP));
	if (partition == NULL)
		return InvalidTransactionId;
	InitDirtySnapshot(dirty);
	scan = lookup_begin(partition, key, &dirty);
	while (!TransactionIdIsValid(inserter) && systable_getnext(scan) != NULL)
		inserter = dirty.xmin;
	systable_endscan(scan);
	table_close(partition, NoLock);
	return inserter;
}

LockId
item_lock_id(const Table *table, const Key *key)
{
	return (LockId){LOCK_ITEM_KEY, item_hash(table->relid, key)};
}
