/*
 * Locks and writes one row without the executor.
 *
 * Starting the executor and routing a row cost more than the write itself.
 * Where the table has no trigger, policy, rule, constraint or column of the
 * user's, the executor only calls the access method and updates the indexes,
 * and so does this file.
 *
 * It handles only the common case, in which no other transaction changes the
 * row meanwhile.  After any conflict the caller runs the SQL statement, so the
 * rules of READ COMMITTED are not repeated here.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/store/absence.h"
#include "core/store/access_method.h"
#include "core/store/direct_partition.h"
#include "core/store/direct_write.h"
#include "core/store/layout.h"
#include "core/store/lookup.h"
#include "core/util/compat.h"

typedef struct DirectWrite
{
	const Table *table;
	KeyedStatement *statement;
	Relation partition;
	Snapshot snapshot;
	TupleTableSlot *row; /* first the row that was found, then the new one */
} DirectWrite;

/* What ExecInsertIndexTuples() needs. */
typedef struct Indexer
{
	EState *executor;
	ResultRelInfo *target;
} Indexer;

static Indexer
indexer_begin(Relation partition, bool speculative)
{
	EState *executor = CreateExecutorState();
	MemoryContext outer = MemoryContextSwitchTo(executor->es_query_cxt);
	ResultRelInfo *target = makeNode(ResultRelInfo);

	InitResultRelInfo(target, partition, 0, NULL, 0);
	ExecOpenIndices(target, speculative);
	MemoryContextSwitchTo(outer);
	return (Indexer){executor, target};
}

static void
indexer_end(Indexer indexer)
{
	ExecCloseIndices(indexer.target);
	FreeExecutorState(indexer.executor);
}

static void
store_new_row(const DirectWrite *write)
{
	const KeyedStatement *statement = write->statement;
	Layout layout = layout_of(write->partition);
	TupleTableSlot *row = ExecClearTuple(write->row);

	/* Dropped columns stay null. */
	memset(row->tts_isnull, true, row->tts_tupleDescriptor->natts);
	row->tts_values[layout.pk - 1] = statement->key->pk;
	row->tts_isnull[layout.pk - 1] = false;
	row->tts_values[layout.item - 1] = PointerGetDatum(statement->item);
	row->tts_isnull[layout.item - 1] = false;
	if (statement->key->sort != NULL)
	{
		row->tts_values[layout.sk - 1] = statement->key->sk;
		row->tts_isnull[layout.sk - 1] = false;
	}
	ExecStoreVirtualTuple(row);
}

/*
 * The insert is speculative, so that a duplicate raises no error.  That goes
 * for a user's unique index too: its duplicate may be a racing insert of this
 * very item, which the SQL statement would wait for and then replace.
 */
static bool
insert_row(const DirectWrite *write)
{
	Relation partition = write->partition;
	Indexer indexer = indexer_begin(partition, true);
	bool is_duplicate = false;
	uint32 token;

	absence_lock(write->table, write->statement->key, ABSENCE_INSERT);
	store_new_row(write);
	token = SpeculativeInsertionLockAcquire(GetCurrentTransactionId());
	table_tuple_insert_speculative(partition, write->row,
								   GetCurrentCommandId(true), 0, NULL, token);
	index_row(indexer.target, write->row, indexer.executor, false, true,
			  &is_duplicate, UPDATE_ALL_INDEXES);
	table_tuple_complete_speculative(partition, write->row, token,
									 !is_duplicate);
	SpeculativeInsertionLockRelease(GetCurrentTransactionId());
	absence_unlock(write->table, write->statement->key, ABSENCE_INSERT);
	indexer_end(indexer);
	return !is_duplicate;
}

static bool
update_row(const DirectWrite *write)
{
	ItemPointerData old_row = write->row->tts_tid;
	TM_FailureData failure;
	LockTupleMode mode;
	UpdateIndexesResult indexes;

	store_new_row(write);
	if (table_tuple_update(write->partition, &old_row, write->row,
						   GetCurrentCommandId(true), write->snapshot,
						   InvalidSnapshot, true, &failure, &mode,
						   &indexes) != TM_Ok)
		return false;

	/* Most updates are HOT, and need no index entry. */
	if (indexes)
	{
		Indexer indexer = indexer_begin(write->partition, false);

		index_row(indexer.target, write->row, indexer.executor, true, false,
				  NULL, indexes);
		indexer_end(indexer);
	}
	return true;
}

static bool
lock_row(const DirectWrite *write)
{
	ItemPointerData tid = write->row->tts_tid;
	TM_FailureData failure;

	return table_tuple_lock(write->partition, &tid, write->snapshot,
							write->row, GetCurrentCommandId(true),
							LockTupleNoKeyExclusive, LockWaitBlock, 0,
							&failure) == TM_Ok;
}

static bool
delete_row(const DirectWrite *write)
{
	ItemPointerData tid = write->row->tts_tid;
	TM_FailureData failure;

	return table_tuple_delete(write->partition, &tid,
							  GetCurrentCommandId(true), write->snapshot,
							  InvalidSnapshot, true, &failure, false) == TM_Ok;
}

static bool
change_found_row(const DirectWrite *write)
{
	switch (write->statement->kind)
	{
		case PLAN_LOCK:
			return lock_row(write);
		case PLAN_UPSERT:
		case PLAN_UPDATE:
			return update_row(write);
		case PLAN_DELETE:
		case PLAN_DELETE_RETURNING:
			return delete_row(write);
		default:
			return false; /* an insert has lost a race */
	}
}

static bool
find_and_change(const DirectWrite *write)
{
	KeyedStatement *statement = write->statement;

	if (lookup_row(write->partition, statement->key, write->snapshot,
				   write->row))
	{
		if (!change_found_row(write))
			return false;
		if (statement->result != NULL)
			*statement->result = lookup_copy_item(write->partition,
												  write->row);
	}
	else if (statement->kind != PLAN_INSERT && statement->kind != PLAN_UPSERT)
		return true;
	else if (!insert_row(write))
		return false;
	statement->rows = 1;
	return true;
}

static Relation
open_if_eligible(const Table *table, const KeyedStatement *statement)
{
	const Key *key = statement->key;
	PartitionAccess access = partition_access_for(statement->kind);
	Relation partition;

	/* A row is locked only to be written: see lock_partition() in row.c. */
	access.lock = RowExclusiveLock;
	if (table->distributed || IsolationUsesXactSnapshot() || XactReadOnly ||
		IsInParallelMode())
		return NULL;
	partition = direct_partition_open(table->relid,
									  key_column_type(key->partition->type),
									  key->pk, access);
	if (partition == NULL ||
		(access_method_is_ours(partition) && layout_of(partition).is_bare &&
		 (layout_of(partition).sk != InvalidAttrNumber) ==
			 (key->sort != NULL) &&
		 OidIsValid(relation_primary_key(partition))))
		return partition;
	table_close(partition, NoLock);
	return NULL;
}

/* A publication may forbid the write, whether or not a row matches. */
static void
check_replica_identity(Relation partition, PlanKind kind)
{
	if (kind == PLAN_DELETE || kind == PLAN_DELETE_RETURNING)
		CheckCmdReplicaIdentity(partition, CMD_DELETE);
	else if (kind != PLAN_LOCK)
		CheckCmdReplicaIdentity(partition, CMD_UPDATE);
}

bool
direct_write(const Table *table, KeyedStatement *statement)
{
	DirectWrite write = {table, statement, open_if_eligible(table, statement)};
	bool done;

	if (write.partition == NULL)
		return false;
	check_replica_identity(write.partition, statement->kind);

	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	write.snapshot = GetActiveSnapshot();
	write.row = table_slot_create(write.partition, NULL);
	done = find_and_change(&write);
	ExecDropSingleTupleTableSlot(write.row);
	PopActiveSnapshot();
	table_close(write.partition, NoLock);
	CommandCounterIncrement();
	return done;
}
