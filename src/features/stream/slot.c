/*
 * The database's replication slot, and how far it has been read.
 *
 * The position is stored with the records that led up to it, and the slot is
 * confirmed only afterwards.  So a slot that is ahead of the position, whoever
 * moved or remade it, has skipped changes, and counts as lost.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "replication/slot.h"
#include "storage/proc.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/pg_lsn.h"
#include "utils/varlena.h"

#include "core/task/schedule.h"
#include "core/util/exception.h"
#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/settings.h"
#include "core/util/statement.h"
#include "features/stream/backlog.h"
#include "features/stream/feature.h"
#include "features/stream/plugin.h"
#include "features/stream/slot.h"
#include "features/stream/wal.h"

#define POLL_MILLISECONDS 2

/* How long to wait for a worker that has not begun to make the slot. */
#define WORKER_START_MILLISECONDS 10000

#define SLOT_LOCK ((LockId){LOCK_STREAM_SLOT, 0})

/* A copy of what matters in a slot. */
typedef struct SlotState
{
	bool exists;
	bool usable;
	int index;
	int process;
	XLogRecPtr restart;
	XLogRecPtr confirmed;
} SlotState;

char *
slot_name(Oid database)
{
	return psprintf("dynamo_%u", database);
}

static SlotState
slot_state(Oid database)
{
	char *name = slot_name(database);
	SlotState state = {0};
	ReplicationSlot *slot;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	slot = SearchNamedReplicationSlot(name, false);
	if (slot != NULL)
	{
		ReplicationSlotPersistentData data;

		SpinLockAcquire(&slot->mutex);
		data = slot->data;
		state.process = slot->active_pid;
		SpinLockRelease(&slot->mutex);

		state.exists = true;
		state.index = ReplicationSlotIndex(slot);
		state.restart = data.restart_lsn;
		state.confirmed = data.confirmed_flush;
		state.usable = data.database == database &&
					   data.persistency == RS_PERSISTENT &&
					   strcmp(NameStr(data.plugin), PLUGIN_NAME) == 0 &&
					   !slot_is_invalidated(&data);
	}
	LWLockRelease(ReplicationSlotControlLock);
	return state;
}

static bool
slot_exists(void)
{
	return slot_state(MyDatabaseId).exists;
}

bool
slot_is_idle(Oid database)
{
	SlotState slot = slot_state(database);

	return slot.exists && slot.process == 0;
}

int64
slot_unconfirmed_bytes(void)
{
	SlotState slot = slot_state(MyDatabaseId);

	if (!slot.usable || slot.confirmed == InvalidXLogRecPtr)
		return 0;
	return (int64) (GetXLogInsertRecPtr() - slot.confirmed);
}

void
slot_warn_of_retained_wal(void)
{
	SlotState slot = slot_state(MyDatabaseId);
	uint64 megabytes;

	if (!slot.usable || slot.restart == InvalidXLogRecPtr)
		return;
	megabytes = (GetXLogInsertRecPtr() - slot.restart) / (1024 * 1024);
	if (megabytes > (uint64) max_wal_size_mb)
		ereport(WARNING,
				errmsg("the streams' replication slot \"%s\" keeps %llu MB of "
					   "WAL, which is over max_wal_size",
					   slot_name(MyDatabaseId),
					   (unsigned long long) megabytes),
				slot.process == 0 ?
					errdetail("The stream worker is not running.") :
					errdetail("The stream worker is behind, or a transaction "
							  "has been open for long."),
				errhint("See dynamo_check().  max_slot_wal_keep_size sets a "
						"limit."));
}

int
slot_index_if_active(void)
{
	SlotState slot = slot_state(MyDatabaseId);

	return slot.usable && slot.process != 0 ? slot.index : -1;
}

/* Returns the latest committed position, at any isolation level. */
static XLogRecPtr
stored_position(void)
{
	Relation table = table_open(internal_relid("stream_position"),
								AccessShareLock);
	SysScanDesc scan = systable_beginscan(table, InvalidOid, false, NULL, 0,
										  NULL);
	HeapTuple row = systable_getnext(scan);
	XLogRecPtr position = InvalidXLogRecPtr;
	bool is_null;

	if (row != NULL)
		position = DatumGetLSN(
			heap_getattr(row, 1, RelationGetDescr(table), &is_null));
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return position;
}

/*
 * The slot is read before the position, because the stream task may be
 * advancing both, and advances the position first.
 */
XLogRecPtr
slot_resume_position(void)
{
	SlotState slot = slot_state(MyDatabaseId);
	XLogRecPtr position = stored_position();

	return slot.usable && slot.confirmed <= position ? position :
													   InvalidXLogRecPtr;
}

bool
slot_has_position(void)
{
	return stored_position() != InvalidXLogRecPtr;
}

bool
slot_is_ready(void)
{
	XLogRecPtr restart = slot_state(MyDatabaseId).restart;
	XLogRecPtr position = slot_resume_position();

	return restart != InvalidXLogRecPtr && position != InvalidXLogRecPtr &&
		   wal_gives_snapshot(restart, position);
}

/*
 * Searching by the indexed column keeps this quick while a long transaction
 * holds back vacuum.
 */
void
slot_store_position(XLogRecPtr from, XLogRecPtr to)
{
	Arguments arguments = {0};

	argument_add(&arguments, PG_LSNOID, LSNGetDatum(from));
	argument_add(&arguments, PG_LSNOID, LSNGetDatum(to));
	if (statement_run_internal("UPDATE dynamo_internal.stream_position "
							   "SET lsn = $2 WHERE lsn = $1",
							   &arguments, NULL, NULL) != 1)
		elog(ERROR, "the stream position has changed unexpectedly");
}

/* Older minor releases lack output_plugin_libraries, and allow any plugin. */
static bool
plugin_is_allowed(void)
{
	const char *setting = GetConfigOption("output_plugin_libraries", true,
										  false);
	List *names = NIL;
	ListCell *cell;

	if (setting == NULL)
		return true;
	(void) SplitGUCList(pstrdup(setting), ',', &names);
	foreach(cell, names)
	{
		if (strcmp(lfirst(cell), PLUGIN_NAME) == 0)
			return true;
	}
	return false;
}

static bool
has_room_for_slot(void)
{
	bool room = false;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
		room |= !ReplicationSlotCtl->replication_slots[i].in_use;
	LWLockRelease(ReplicationSlotControlLock);
	return room || slot_exists();
}

void
slot_check_server(void)
{
	if (wal_level < WAL_LEVEL_LOGICAL)
		ereport(ERROR,
				errexception(EXC_VALIDATION,
							 "Streams need the PostgreSQL setting wal_level "
							 "= logical"),
				errhint("Set it in postgresql.conf, and restart the server."));
	if (!plugin_is_allowed())
		ereport(ERROR,
				errexception(EXC_VALIDATION,
							 "Streams need dynamo in the PostgreSQL setting "
							 "output_plugin_libraries"),
				errhint("Add it in postgresql.conf, and reload the server."));
	if (!has_room_for_slot())
		exception_raise(EXC_LIMIT_EXCEEDED,
						"Streams need a free replication slot: raise the "
						"PostgreSQL setting max_replication_slots");
}

/*
 * The caller has just taken the shared lock, which this releases if the slot
 * is not ready.
 */
static bool
keep_if_ready(void)
{
	Assert(lock_is_held(SLOT_LOCK, ShareLock));

	if (slot_resume_position() != InvalidXLogRecPtr)
		return true;
	lock_release(SLOT_LOCK, ShareLock);
	return false;
}

bool
slot_try_keep(void)
{
	return lock_try(SLOT_LOCK, ShareLock) && keep_if_ready();
}

static void
check_can_wait(int64 waited)
{
	/* Making the slot would wait for this very transaction. */
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		ereport(ERROR,
				errexception(EXC_VALIDATION,
							 "The database's first stream cannot be enabled "
							 "in a transaction that has already written"),
				errhint("Enable it before the transaction's first write, or "
						"in a transaction of its own."));
	if (LockTimeout > 0 && waited >= LockTimeout)
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("timed out waiting for the streams' replication slot"));
	if (waited > WORKER_START_MILLISECONDS)
		exception_raise(EXC_LIMIT_EXCEEDED,
						"The stream worker did not start: see the server's "
						"log, and the PostgreSQL setting "
						"max_worker_processes");
}

/*
 * While the slot is being made we wait on its lock, so that the deadlock
 * detector sees the wait.  The stream task loses such a deadlock and tries
 * again, so time spent on the lock counts towards the timeouts too.
 */
void
slot_require(void)
{
	int64 began = monotonic_now();

	PreventCommandIfReadOnly("enabling a stream");
	slot_check_server();
	while (!slot_try_keep())
	{
		check_can_wait(monotonic_now() - began);
		task_wake(&stream_task);
		monotonic_sleep(POLL_MILLISECONDS);
		lock_acquire(SLOT_LOCK, ShareLock);
		if (keep_if_ready())
			return;
	}
}

void
slot_lock(void)
{
	lock_acquire(SLOT_LOCK, ExclusiveLock);
}

bool
slot_try_lock(void)
{
	return lock_try(SLOT_LOCK, ExclusiveLock);
}

static void
drop_if_present(void)
{
	if (slot_exists())
		ReplicationSlotDrop(slot_name(MyDatabaseId), false);
}

void
slot_create(void)
{
	Arguments arguments = {0};
	LogicalDecodingContext *decoding;

	Assert(lock_is_held(SLOT_LOCK, ExclusiveLock));

	CheckLogicalDecodingRequirements();
	drop_if_present();
	slot_create_ephemeral(slot_name(MyDatabaseId));
	decoding = CreateInitDecodingContext(PLUGIN_NAME, NIL, false,
										 InvalidXLogRecPtr, WAL_READER, NULL,
										 NULL, NULL);
	DecodingContextFindStartpoint(decoding);
	FreeDecodingContext(decoding);
	ReplicationSlotPersist();
	argument_add(&arguments, PG_LSNOID,
				 LSNGetDatum(MyReplicationSlot->data.confirmed_flush));
	ReplicationSlotRelease();

	statement_run_internal("INSERT INTO dynamo_internal.stream_position "
						   "VALUES ($1)",
						   &arguments, NULL, NULL);
}

void
slot_drop(void)
{
	Assert(lock_is_held(SLOT_LOCK, ExclusiveLock));

	drop_if_present();
	stream_backlog_release(GetXLogInsertRecPtr());
	if (extension_is_installed())
		statement_run_internal("DELETE FROM dynamo_internal.stream_position",
							   NULL, NULL, NULL);
}

/*
 * Call this in a transaction.  Outside one, creating the context would mark
 * the process as one whose writes other snapshots may ignore.
 */
LogicalDecodingContext *
slot_begin_decoding(XLogRecPtr position)
{
	LogicalDecodingContext *decoding;

	Assert(IsTransactionState());

	/* Patroni leaves failover slots to PostgreSQL, and would not copy one. */
	slot_mark_for_failover(slot_name(MyDatabaseId), !setting_permanent_slot);
	slot_acquire(slot_name(MyDatabaseId));
	if (MyReplicationSlot->data.confirmed_flush > position)
		elog(ERROR, "the streams' replication slot has been advanced");
	decoding = CreateDecodingContext(position, NIL, false, WAL_READER, NULL,
									 NULL, NULL);
	XLogBeginRead(decoding->reader, MyReplicationSlot->data.restart_lsn);
	return decoding;
}

void
slot_evict_worker(Oid database, int64 deadline)
{
	int process = slot_state(database).process;

	if (process == 0 || GetBackgroundWorkerTypeByPid(process) == NULL)
		return;
	(void) kill(process, SIGTERM);
	while (slot_state(database).process == process &&
		   monotonic_now() < deadline)
		monotonic_sleep(POLL_MILLISECONDS);
}
