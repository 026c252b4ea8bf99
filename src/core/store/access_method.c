/*
 * The table access method "dynamo".
 *
 * It is heap with its own write callbacks, which the API, INSERT, UPDATE,
 * MERGE, COPY, cascades and logical apply all reach, and which no user can
 * disable.  What a row must satisfy is in validate_row.c, and what follows
 * from writing it in change.c.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "utils/rel.h"

#include "core/store/access_method.h"
#include "core/store/change.h"
#include "core/store/read_barrier.h"
#include "core/store/validate_row.h"
#include "core/store/write_mode.h"
#include "core/util/compat.h"
#include "core/util/format.h"
#include "core/util/invalidation.h"

PG_FUNCTION_INFO_V1(dynamo_access_method);

typedef struct Disguise
{
	Relation relation;
	bool read_only;
} Disguise;

static uint64 rows_found_deleted;

static const TableAmRoutine *heap;
static TableAmRoutine dynamo;

/* The relation that is posing as heap while an index is built on it. */
static Relation disguised;

static void
insert_tuple(Relation relation, TupleTableSlot *slot, CommandId cid,
			 int options, struct BulkInsertStateData *bulk)
{
	validate_row(relation, slot);
	heap->tuple_insert(relation, slot, cid, options, bulk);
	change_record(relation, NULL, slot);
}

static void
insert_speculative(Relation relation, TupleTableSlot *slot, CommandId cid,
				   int options, struct BulkInsertStateData *bulk, uint32 token)
{
	distribution->rows_indexed(); /* see complete_speculative() */
	validate_row(relation, slot);
	heap->tuple_insert_speculative(relation, slot, cid, options, bulk, token);
}

/*
 * The change is recorded only after the row is confirmed, because writing
 * anything before then would break logical decoding.  For the same reason
 * insert_speculative() calls rows_indexed() first, before an index expression
 * can cause such a write.
 */
static void
complete_speculative(Relation relation, TupleTableSlot *slot, uint32 token,
					 bool succeeded)
{
	heap->tuple_complete_speculative(relation, slot, token, succeeded);
	if (succeeded)
		change_record(relation, NULL, slot);
}

static void
insert_many(Relation relation, TupleTableSlot **slots, int count,
			CommandId cid, int options, struct BulkInsertStateData *bulk)
{
	for (int i = 0; i < count; i++)
		validate_row(relation, slots[i]);
	heap->multi_insert(relation, slots, count, cid, options, bulk);
	change_record_inserts(relation, slots, count);
}

/*
 * COPY has no executor whose end would show that its rows are indexed, so this
 * callback reports it.  Heap has no callback of its own to call here.
 */
static void
finish_copy(Relation relation, int options)
{
	distribution->rows_indexed();
}

/*
 * An insert looks for a duplicate key with a dirty snapshot.  If it finds a
 * committed row, it must wait for that row to be durable.
 */
static bool
fetch_from_index(IndexFetchTableData *scan, ItemPointer tid, Snapshot snapshot,
				 TupleTableSlot *slot, bool *call_again, bool *all_dead)
{
	bool found = heap->index_fetch_tuple(scan, tid, snapshot, slot, call_again,
										 all_dead);

	if (found && snapshot->snapshot_type == SNAPSHOT_DIRTY &&
		!TransactionIdIsValid(snapshot->xmin))
		read_barrier_after_duplicate(slot);
	return found;
}

static bool
is_conflict(TM_Result result)
{
	return result == TM_Updated || result == TM_Deleted;
}

static TM_Result
update_tuple(Relation relation, ItemPointer old_tid, TupleTableSlot *slot,
			 CommandId cid, Snapshot snapshot, Snapshot crosscheck, bool wait,
			 TM_FailureData *failure, LockTupleMode *lock_mode,
			 UpdateIndexesResult *update_indexes)
{
	ItemPointerData old_row = *old_tid;
	TM_Result result;

	validate_row(relation, slot);
	result = heap->tuple_update(relation, old_tid, slot, cid, snapshot,
								crosscheck, wait, failure, lock_mode,
								update_indexes);
	if (result == TM_Ok)
		change_record(relation, &old_row, slot);
	else if (is_conflict(result))
		read_barrier_after_conflict();
	return result;
}

static TM_Result
delete_tuple(Relation relation, ItemPointer tid, CommandId cid,
			 Snapshot snapshot, Snapshot crosscheck, bool wait,
			 TM_FailureData *failure, bool moving)
{
	RepOriginId origin = replorigin_session_origin;
	volatile TM_Result result = TM_Ok;

	validate_deletion(relation);

	/* Only the deletion itself may carry this origin, not the commit. */
	if (write_mode_is_expiring(relation))
		replorigin_session_origin = ORIGIN_EXPIRY;
	PG_TRY();
	{
		result = heap->tuple_delete(relation, tid, cid, snapshot, crosscheck,
									wait, failure, moving);
	}
	PG_FINALLY();
	{
		replorigin_session_origin = origin;
	}
	PG_END_TRY();

	if (result == TM_Ok)
		change_record(relation, tid, NULL);
	else if (is_conflict(result))
		read_barrier_after_conflict();
	rows_found_deleted += result == TM_Deleted;
	return result;
}

static TM_Result
lock_tuple(Relation relation, ItemPointer tid, Snapshot snapshot,
		   TupleTableSlot *slot, CommandId cid, LockTupleMode mode,
		   LockWaitPolicy wait, uint8 flags, TM_FailureData *failure)
{
	TM_Result result = heap->tuple_lock(relation, tid, snapshot, slot, cid,
										mode, wait, flags, failure);

	if (is_conflict(result) || failure->traversed)
		read_barrier_after_conflict();
	rows_found_deleted += result == TM_Deleted;
	return result;
}

/* PostgreSQL also calls this for a new relation, with its current file. */
static void
set_new_file(Relation relation, const RelFileLocator *file, char persistence,
			 TransactionId *freeze_xid, MultiXactId *min_multi)
{
	if (!RelFileLocatorEquals(*file, relation_file(relation)))
		change_record_truncate(relation);
	heap->relation_set_new_file(relation, file, persistence, freeze_xid,
								min_multi);
}

static void
truncate_in_place(Relation relation)
{
	change_record_truncate(relation);
	heap->relation_nontransactional_truncate(relation);
}

static Oid
toast_access_method(Relation relation)
{
	return HEAP_TABLE_AM_OID;
}

/*
 * Heap's index builds use heap_getnext(), which refuses any other access
 * method.  So the relation poses as heap during the scan.  A relcache rebuild,
 * as after a concurrent GRANT, would restore our access method, so this
 * callback runs right after each rebuild.
 */
static void
keep_disguise(Oid relid)
{
	if (disguised != NULL)
		disguised->rd_tableam = heap;
}

/*
 * Makes the relation pose as heap.  The transaction becomes read-only, because
 * a write by an index expression would now bypass our callbacks.  Returns the
 * state to restore, since an expression could still nest a REINDEX.
 */
static Disguise
disguise(Relation relation)
{
	Disguise outer = {disguised, XactReadOnly};

	format_require();
	XactReadOnly = true;
	disguised = relation;
	relation->rd_tableam = heap;
	return outer;
}

static void
undisguise(Disguise outer)
{
	disguised->rd_tableam = &dynamo;
	disguised = outer.relation;
	XactReadOnly = outer.read_only;
	keep_disguise(InvalidOid);
}

static double
scan_to_build_index(Relation relation, Relation index, struct IndexInfo *info,
					bool allow_sync, bool any_visible, bool progress,
					BlockNumber start, BlockNumber blocks,
					IndexBuildCallback callback, void *state,
					TableScanDesc scan)
{
	Disguise outer = disguise(relation);
	volatile double rows = 0;

	PG_TRY();
	{
		rows = heap->index_build_range_scan(relation, index, info, allow_sync,
											any_visible, progress, start,
											blocks, callback, state, scan);
	}
	PG_FINALLY();
	{
		undisguise(outer);
	}
	PG_END_TRY();
	return rows;
}

static void
scan_to_validate_index(Relation relation, Relation index,
					   struct IndexInfo *info, Snapshot snapshot,
					   struct ValidateIndexState *state)
{
	Disguise outer = disguise(relation);

	PG_TRY();
	{
		heap->index_validate_scan(relation, index, info, snapshot, state);
	}
	PG_FINALLY();
	{
		undisguise(outer);
	}
	PG_END_TRY();
}

void
access_method_init(void)
{
	heap = GetHeapamTableAmRoutine();
	dynamo = *heap;
	dynamo.tuple_insert = insert_tuple;
	dynamo.tuple_insert_speculative = insert_speculative;
	dynamo.tuple_complete_speculative = complete_speculative;
	dynamo.multi_insert = insert_many;
	dynamo.finish_bulk_insert = finish_copy;
	dynamo.index_fetch_tuple = fetch_from_index;
	dynamo.tuple_update = update_tuple;
	dynamo.tuple_delete = delete_tuple;
	dynamo.tuple_lock = lock_tuple;
	dynamo.relation_set_new_file = set_new_file;
	dynamo.relation_nontransactional_truncate = truncate_in_place;
	dynamo.relation_toast_am = toast_access_method;
	dynamo.index_build_range_scan = scan_to_build_index;
	dynamo.index_validate_scan = scan_to_validate_index;
	invalidation_watch(keep_disguise);
}

bool
access_method_is_ours(Relation relation)
{
	return relation->rd_tableam == &dynamo;
}

Datum
dynamo_access_method(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(&dynamo);
}

uint64
access_method_rows_found_deleted(void)
{
	return rows_found_deleted;
}
