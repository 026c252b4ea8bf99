/*
 * Gives a table a new stream, and holds its writers back until then.
 *
 * A table's definition asks for a stream that it does not have after a
 * restore, after pg_upgrade, and after a break.  A write would then be in no
 * stream, so it waits.  The writer cannot open the stream itself, because the
 * slot is made only once every transaction that has written is over.
 *
 * The waiting writers have already locked the table, so the upkeep task cannot
 * lock out all writers, as UpdateTable does.  It opens the stream at a moment
 * when every writer is waiting.  Whoever locks the table later sees that it
 * has no stream, and waits too.  So no transaction's changes lie partly
 * outside the stream.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/memutils.h"

#include "core/task/schedule.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "features/stream/control.h"
#include "features/stream/feature.h"
#include "features/stream/reopen.h"
#include "features/stream/slot.h"

#define POLL_MILLISECONDS 5
#define WAIT_MILLISECONDS 30000

/* The transactions that hold locks in conflict with some lock mode. */
typedef struct LockHolders
{
	VirtualTransactionId *transactions;
	int count;
} LockHolders;

static LockHolders
holders_of(LOCKTAG tag, LOCKMODE conflicting)
{
	LockHolders holders;

	holders.transactions = GetLockConflicts(&tag, conflicting, &holders.count);
	return holders;
}

static bool
is_among(LockHolders holders, VirtualTransactionId transaction)
{
	for (int i = 0; i < holders.count; i++)
	{
		if (VirtualTransactionIdEquals(holders.transactions[i], transaction))
			return true;
	}
	return false;
}

/*
 * Writers hold this lock in share mode while they wait for the stream.
 * PostgreSQL itself never takes an object lock on a table.
 */
static LOCKTAG
waiting_tag(const Table *table)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, table->relid, 0);
	return tag;
}

/*
 * Returns whether all the relation's writers are waiting for the stream.  A
 * writer is recognized by its lock, the only one that conflicts with ShareLock
 * but not with ShareUpdateExclusiveLock.
 */
static bool
writers_are_waiting(const Table *table, Oid relid)
{
	LOCKTAG tag;
	LockHolders active;
	LockHolders others;
	LockHolders waiting;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	active = holders_of(tag, ShareLock);
	others = holders_of(tag, ShareUpdateExclusiveLock);
	waiting = holders_of(waiting_tag(table), ExclusiveLock);
	for (int i = 0; i < active.count; i++)
	{
		if (!is_among(others, active.transactions[i]) &&
			!is_among(waiting, active.transactions[i]))
			return false;
	}
	return true;
}

bool
reopen_stream(const char *table_name)
{
	Str name = str_from_cstring(table_name);
	Table *table;
	ListCell *cell;

	slot_check_server();
	if (!slot_try_keep())
	{
		task_wake(&stream_task);
		return false;
	}

	/* A table is left alone until its restore has finished. */
	table = catalog_find(name, AccessShareLock);
	if (table != NULL && !table_is_complete(table))
		return false;

	/* This lock keeps UpdateTable from changing the stream meanwhile. */
	table = catalog_find(name, RowExclusiveLock);
	if (table == NULL || !table->streamed || !table_is_complete(table))
		return true;

	foreach(cell, find_all_inheritors(table->relid, AccessShareLock, NULL))
	{
		if (!writers_are_waiting(table, lfirst_oid(cell)))
			return false;
	}
	control_open(table);
	return true;
}

/*
 * An active slot works, since the stream task acquires a slot only if decoding
 * can resume from it.
 */
static bool
slot_works(void)
{
	return slot_index_if_active() >= 0 ||
		   slot_resume_position() != InvalidXLogRecPtr;
}

static bool
stream_works(const Table *table)
{
	const Stream *stream = stream_latest_of(table->relid);

	if (stream == NULL || stream->state != STREAM_OPEN || !slot_works())
		return false;

	/*
	 * Read the state again: the slot may be a replacement, which is made only
	 * after the lost slot's streams are marked broken.
	 */
	return stream_find(stream->id)->state == STREAM_OPEN;
}

static void
check_can_wait(const Table *table, int64 waited)
{
	slot_check_server();
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()) && !slot_works())
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("the new stream of table \"%s\" cannot start until "
					   "this transaction ends",
					   table->name),
				errhint("Retry the transaction."));
	if (LockTimeout > 0 && waited >= LockTimeout)
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("timed out waiting for the new stream of table \"%s\"",
					   table->name));
	if (waited > WAIT_MILLISECONDS)
		ereport(ERROR,
				errexception(EXC_UNAVAILABLE,
							 "The new stream of table %s has not started yet",
							 table->name),
				errhint("It waits for every open transaction that has "
						"written, and for a background worker: see "
						"dynamo_check()."));
}

static void
wait_for_stream(const Table *table)
{
	int64 began = monotonic_now();
	LOCKTAG tag = waiting_tag(table);
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo stream wait",
												 ALLOCSET_SMALL_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);

	(void) LockAcquire(&tag, ShareLock, false, false);
	do
	{
		MemoryContextReset(memory);
		task_wake(&stream_task);
		task_wake(&stream_upkeep_task);
		check_can_wait(table, monotonic_now() - began);
		monotonic_sleep(POLL_MILLISECONDS);
	} while (!stream_works(table));
	(void) LockRelease(&tag, ShareLock, false);
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(memory);
}

/*
 * The rows that a restore loads belong in no stream.  The result can be
 * cached, because a break invalidates the Table.
 */
void
reopen_await(Table *table)
{
	static TablePrivate checked = {sizeof(bool)};
	bool *is_checked = table_private(table, &checked);

	if (*is_checked || XactReadOnly || !table_is_complete(table))
		return;
	if (!stream_works(table))
		wait_for_stream(table);
	*is_checked = true;
}
