/*
 * The task that keeps global indexes in step with their tables.
 *
 * Each index that has queued changes is one piece of work, whose key is the
 * index's id.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "core/task/round.h"
#include "core/task/session.h"
#include "core/util/monotonic.h"
#include "core/util/statement.h"
#include "features/index/apply.h"
#include "features/index/backlog.h"
#include "features/index/feature.h"
#include "features/index/pressure.h"

#define BATCH_CHANGES 500

typedef struct IndexState
{
	Backlog backlog;
	bool knows_table; /* the work's subject is the table's name */
} IndexState;

/*
 * A batch works on a copy of the backlog, which replaces the one in IndexState
 * only if the batch commits.
 */
typedef struct IndexBatch
{
	Work *work;
	Backlog backlog;
	List *changes;
	bool full; /* it stopped before the end of the queue */
	bool backfilling;
} IndexBatch;

static void
list_indexes(void)
{
	ListCell *cell;

	foreach(cell, queue_index_ids())
	{
		int64 id = *(int64 *) lfirst(cell);
		Work *work = task_work(psprintf(INT64_FORMAT, id), NULL);

		/* A bare id would mean nothing in a message. */
		if (!work->is_table)
			work->subject = "";
		((IndexState *) work->state)->backlog.index_id = id;
		work->due = 0;
	}
}

/*
 * Makes the name of the index's table the work's subject.  Returns false for a
 * dropped index, or one that a restore has yet to register.
 */
static bool
find_table(Work *work)
{
	IndexState *state = work->state;
	Arguments arguments = {0};
	List *names = NIL;

	if (state->knows_table)
		return true;
	argument_add(&arguments, INT8OID, Int64GetDatum(state->backlog.index_id));
	statement_run_internal("SELECT table_name "
						   "FROM dynamo_internal.queued_indexes WHERE id = $1",
						   &arguments, collect_texts, &names);
	if (names != NIL)
		(void) task_table_work(work->key, linitial(names));
	return state->knows_table = names != NIL;
}

/*
 * A new index's queue can be seen a moment before its creator has invalidated
 * our copy of the definition.  The creator keeps its lock on the table until
 * then.
 */
static void
await_definition(const Table *table)
{
	LockRelationOid(table->relid, ShareUpdateExclusiveLock);
	UnlockRelationOid(table->relid, ShareUpdateExclusiveLock);
}

/* Returns NULL if the index has been dropped since its queue was read. */
static Table *
open_table(Work *work)
{
	IndexState *state = work->state;
	const Table *table;

	if (!find_table(work))
		return NULL;
	table = catalog_find(str_from_cstring(work->subject), AccessShareLock);
	if (table == NULL ||
		index_find_queued(table, state->backlog.index_id) == NULL)
	{
		state->knows_table = false;
		if (!find_table(work))
			return NULL;
		if (table != NULL)
			await_definition(table);
	}
	return catalog_open_restoring(str_from_cstring(work->subject),
								  AccessShareLock);
}

static const SecondaryIndex *
open_index(const Table *table, int64 id)
{
	const SecondaryIndex *index = index_find_queued(table, id);

	if (index == NULL || !index_is_complete(table, index))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the index's relation is being restored, or is missing "
					   "or has lost its primary key"));
	queue_lock(id);
	return index;
}

static void
apply_changes(IndexBatch *batch, Table *table, const SecondaryIndex *index)
{
	const IndexState *state = batch->work->state;
	int done;

	PushActiveSnapshot(GetTransactionSnapshot());
	batch->changes = backlog_take(&batch->backlog, BATCH_CHANGES);
	done = index_apply(table, index, batch->changes);
	batch->full = done == BATCH_CHANGES || done < list_length(batch->changes);
	if (done < list_length(batch->changes))
	{
		batch->backlog = state->backlog;
		batch->changes = backlog_take(&batch->backlog, done);
	}
	queue_remove(batch->changes);
	PopActiveSnapshot();
}

static void
run_batch(void *context)
{
	IndexBatch *batch = context;
	const IndexState *state = batch->work->state;
	const SecondaryIndex *index;
	Table *table;

	/* Most batches find nothing, and should lock nothing. */
	if (backlog_take(&batch->backlog, 1) == NIL)
		return;
	batch->backlog = state->backlog;
	table = open_table(batch->work);
	if (table == NULL)
		return;

	index = open_index(table, state->backlog.index_id);
	batch->backfilling = index->backfilling;
	session_become(table->owner);
	apply_changes(batch, table, index);
}

static bool
is_behind(const IndexBatch *batch)
{
	return batch->full && setting_index_max_lag > 0 &&
		   TimestampDifferenceExceeds(((QueueEntry *) llast(batch->changes))
										  ->queued_at,
									  GetCurrentTimestamp(),
									  setting_index_max_lag);
}

static int64
run(Work *work)
{
	IndexState *state = work->state;
	int64 id = state->backlog.index_id;
	IndexBatch batch = {work, state->backlog};

	if (task_transaction(work, run_batch, &batch) != NULL)
	{
		pressure_release(id);
		state->knows_table = false; /* the table may have been dropped */
		return NEVER;
	}
	backlog_keep(&state->backlog, &batch.backlog, work->memory);
	if (is_behind(&batch))
		pressure_apply(id, list_length(batch.changes) / 2);
	else
		pressure_release(id);
	return batch.full || batch.backfilling ? 0 : NEVER;
}

/*
 * The pace gathers a trickle of writes into fewer batches, because each batch
 * costs a WAL flush.
 */
const Task index_task = {
	.name = "indexes",
	.action = "maintain an index of table",
	.settings = TASK_SETTINGS("lock_timeout", "10ms"),
	.pace = 5,
	.timeout = 60000,
	.backoff = {20, 2000},
	.state_size = sizeof(IndexState),
	.list = list_indexes,
	.run = run,
};
