/*
 * Locking an item that may be absent.
 *
 * A lock on the key stands in for the row's.  Inserts share it, and let it go
 * once the row is in the primary key, since one SQL transaction may insert
 * millions.  So whoever takes it must also look for an uncommitted row.
 *
 * Plain SQL cannot hold the lock that long: COPY writes a thousand rows before
 * it indexes any.  So it waits for the lock twice and never keeps it.  Once is
 * before the write.  The other is after the row is in the primary key and
 * before the commit, for whoever has found the item absent in between.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "utils/snapmgr.h"

#include "core/store/absence.h"
#include "core/store/direct_partition.h"
#include "core/store/lookup.h"
#include "core/util/lock.h"

/* A row is in the primary key by the time that this many have followed it. */
#define UNCHECKED_ROWS 2048

/* The keys of this transaction's latest plain writes, as a ring. */
static uint64 unchecked[UNCHECKED_ROWS];
static uint64 plain_writes;

/* The key that the API is writing, or 0. */
static uint64 api_key;

static void
await_keepers(uint64 key_hash)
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
			await_keepers(unchecked[i]);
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
	await_keepers(key_hash);
	if (plain_writes >= UNCHECKED_ROWS)
		await_keepers(*place);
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

/* SQL cannot see uncommitted rows.  This reads no item, only who wrote it. */
TransactionId
absence_find_inserter(const Table *table, const Key *key)
{
	Relation partition = partition_open(table->relid,
										key_column_type(key->partition->type),
										key->pk);
	TransactionId inserter = InvalidTransactionId;
	SnapshotData dirty = {0};
	SysScanDesc scan;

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
	LockId id = lock_id(LOCK_ITEM_KEY, key->partition->text, table->relid);

	return key->sort ? lock_id(LOCK_ITEM_KEY, key->sort->text, id.hash) : id;
}
