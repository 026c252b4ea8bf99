/*
 * One transaction of the index task, on one index.
 *
 * A batch either takes a step of a backfill, or applies the changes of as many
 * lanes as it has time for.  It passes over the lanes that other batches hold.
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
#include "features/index/backfill.h"
#include "features/index/batch.h"
#include "features/index/pressure.h"

#define BATCH_CHANGES 500

/* Other indexes, and readers, wait for this long. */
#define BATCH_MILLISECONDS 30

/* A longer lane is taken to be this long, until its end comes into sight. */
#define MAX_COUNTED_CHANGES (128 * 1024)

/* What a batch has done in one lane.  It holds only if the batch commits. */
typedef struct LaneVisit
{
	int64 began;  /* before its snapshot; 0 if the lane was not visited */
	int64 queued; /* as the index's progress had it, before that */
	int applied;
	bool is_drained;
	Backlog backlog;
} LaneVisit;

typedef struct IndexBatch
{
	Work *work;
	IndexState *state;
	const IndexProgress *seen;
	int64 deadline;

	LaneVisit visits[PROGRESS_LANES];
	int applied;
	int64 applying;		/* the time that those took */
	TimestampTz oldest; /* of the applied changes */
	bool has_backfilled;
	bool is_crowded;
} IndexBatch;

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
	argument_add(&arguments, INT8OID, Int64GetDatum(state->id));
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
	if (table == NULL || index_find_queued(table, state->id) == NULL)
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
	return index;
}

static LaneVisit *
begin_visit(IndexBatch *batch, int lane)
{
	LaneVisit *visit = &batch->visits[lane];
	IndexProgress progress;

	if (!index_progress_copy(batch->state->id, &progress))
		progress = *batch->seen;
	*visit = (LaneVisit){monotonic_microseconds(),
						 progress.lanes[lane].queued};
	if (lane == PROGRESS_BACKFILL)
		return visit;
	visit->backlog = batch->state->backlogs[lane];
	visit->backlog.index_id = batch->state->id;
	visit->backlog.lane = lane;
	backlog_skip_to(&visit->backlog, progress.lanes[lane].floor);
	return visit;
}

/* Finding a lane empty needs no lock, and counts as a visit. */
static bool
has_work(IndexBatch *batch, int lane)
{
	LaneVisit *visit;

	if (batch->seen->lanes[lane].pending_since == 0)
		return false;
	visit = begin_visit(batch, lane);
	if (lane == PROGRESS_BACKFILL)
		visit->is_drained = !backfill_is_queued(batch->state->id);
	else
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		visit->is_drained = backlog_take(&visit->backlog, 1) == NIL;
		PopActiveSnapshot();
	}
	if (!visit->is_drained)
		visit->began = 0;
	return !visit->is_drained;
}

/*
 * Returns the lanes that have changes, and first those that have waited
 * longest.
 */
static List *
lanes_with_changes(IndexBatch *batch)
{
	const LaneProgress *progress = batch->seen->lanes;
	List *lanes = NIL;

	for (int lane = 0; lane < KEY_LANES; lane++)
	{
		int place = 0;

		if (!has_work(batch, lane))
			continue;
		while (place < list_length(lanes) &&
			   progress[list_nth_int(lanes, place)].served_at <=
				   progress[lane].served_at)
			place++;
		lanes = list_insert_nth_int(lanes, place, lane);
	}
	return lanes;
}

/*
 * The snapshot comes after the lane's lock, so it shows every earlier batch.
 */
static void
apply_lane(IndexBatch *batch, Table *table, const SecondaryIndex *index,
		   int lane)
{
	LaneVisit *visit = begin_visit(batch, lane);
	Backlog start = visit->backlog;
	List *changes;

	PushActiveSnapshot(GetTransactionSnapshot());
	changes = backlog_take(&visit->backlog, BATCH_CHANGES);
	visit->applied = index_apply(table, index, changes, batch->deadline);
	visit->is_drained = visit->applied == list_length(changes) &&
						visit->applied < BATCH_CHANGES;
	if (visit->applied < list_length(changes))
	{
		visit->backlog = start;
		changes = backlog_take(&visit->backlog, visit->applied);
	}
	queue_remove(changes);
	PopActiveSnapshot();

	batch->applied += visit->applied;
	batch->applying += monotonic_microseconds() - visit->began;
	if (changes != NIL)
		batch->oldest = Min(batch->oldest,
							((QueueEntry *) linitial(changes))->queued_at);
}

static bool
is_over(const IndexBatch *batch)
{
	return batch->applied >= BATCH_CHANGES ||
		   (batch->applied > 0 && monotonic_now() >= batch->deadline);
}

/*
 * While LANE_WHOLE has changes, no batch takes a lane without it, or it might
 * never find them all free.
 */
static void
apply_lanes(IndexBatch *batch, Table *table, const SecondaryIndex *index,
			List *lanes, bool needs_whole)
{
	const ListCell *cell;

	batch->is_crowded = true;
	if (needs_whole && !lane_try_lock(table, index->id, LANE_WHOLE))
		return;
	if (needs_whole)
	{
		const LaneProgress *progress = batch->seen->lanes;
		bool is_next = lanes == NIL ||
					   progress[LANE_WHOLE].served_at <=
						   progress[linitial_int(lanes)].served_at;

		lanes = list_insert_nth_int(lanes, is_next ? 0 : list_length(lanes),
									LANE_WHOLE);
	}
	foreach(cell, lanes)
	{
		if (is_over(batch) ||
			!lane_try_lock(table, index->id, lfirst_int(cell)))
			continue;
		batch->is_crowded = false;
		apply_lane(batch, table, index, lfirst_int(cell));
	}
}

static bool
backfill_is_overdue(const IndexProgress *progress, int64 now)
{
	const LaneProgress *backfill = &progress->lanes[PROGRESS_BACKFILL];

	return backfill->pending_since != 0 &&
		   now - Max(backfill->pending_since, backfill->served_at) >
			   BACKFILL_YIELD_MICROSECONDS;
}

/* Nothing can be done for an index that is gone, until its next change. */
static void
give_up(IndexBatch *batch)
{
	for (int lane = 0; lane < PROGRESS_LANES; lane++)
		begin_visit(batch, lane)->is_drained = true;
}

static void
run_batch(void *context)
{
	IndexBatch *batch = context;
	List *lanes = lanes_with_changes(batch);
	bool needs_whole = has_work(batch, LANE_WHOLE);
	bool has_changes = lanes != NIL || needs_whole;
	bool backfills = (!has_changes ||
					  backfill_is_overdue(batch->seen,
										  monotonic_microseconds())) &&
					 has_work(batch, PROGRESS_BACKFILL);
	const SecondaryIndex *index;
	Table *table;

	if (!has_changes && !backfills)
		return;
	if ((table = open_table(batch->work)) == NULL)
	{
		give_up(batch);
		return;
	}
	index = open_index(table, batch->state->id);
	session_become(table->owner);
	batch->deadline = monotonic_now() + BATCH_MILLISECONDS;
	if (!backfills)
	{
		apply_lanes(batch, table, index, lanes, needs_whole);
		return;
	}
	batch->has_backfilled = backfill_step(table, index, batch->deadline);
	batch->is_crowded = !batch->has_backfilled;
}

static void
record_visit(LaneProgress *lane, const LaneVisit *visit, int64 now)
{
	QueuePlace floor = backlog_floor(&visit->backlog);

	lane->served_at = now;
	if (queue_place_precedes(lane->floor, floor))
		lane->floor = floor;
	if (!visit->is_drained)
		lane->queued = Max(lane->queued - visit->applied, visit->applied);
	else if (lane->last_commit < visit->began)
		lane->pending_since = lane->queued = 0;
	else if (lane->pending_since != 0)
	{
		lane->pending_since = Max(lane->pending_since, visit->began);
		lane->queued = Max(lane->queued - visit->queued, 1);
	}
}

/*
 * A change is stamped when it is written, which may be long before its commit.
 */
static int64
lag_of(const IndexBatch *batch, int64 now)
{
	int64 since_write = GetCurrentTimestamp() - batch->oldest;
	int64 since_commit = now - index_progress_pending_since(batch->seen);

	return Min(since_write, since_commit);
}

static void
record_success(const IndexBatch *batch, int64 began)
{
	int64 now = monotonic_microseconds();
	IndexProgress *progress = index_progress_find(batch->state->id,
												  LW_EXCLUSIVE);

	if (progress == NULL)
		return;
	for (int lane = 0; lane < PROGRESS_LANES; lane++)
	{
		if (batch->visits[lane].began != 0)
			record_visit(&progress->lanes[lane], &batch->visits[lane], now);
	}
	if (!batch->is_crowded)
		progress->served_at = now;
	if (batch->has_backfilled)
		progress->lanes[PROGRESS_BACKFILL].served_at = now;
	if (batch->applied > 0)
		pressure_note_batch(progress,
							(BatchTimes){batch->applied, batch->applying,
										 now - began - batch->applying,
										 lag_of(batch, now)});
	if (!batch->is_crowded)
		progress->failures = 0;
	index_progress_unlock(progress);
}

static void
record_failure(int64 index_id)
{
	IndexProgress *progress = index_progress_find(index_id, LW_EXCLUSIVE);

	if (progress == NULL)
		return;
	progress->failures = Min(progress->failures + 1, PG_INT16_MAX);
	index_progress_unlock(progress);
}

/*
 * Counts what was queued before the index had an entry, as before a restart.
 */
static void
count_changes(void *context)
{
	const IndexProgress *seen = context;
	int64 counts[CHANGE_LANES];
	IndexProgress *progress;

	PushActiveSnapshot(GetTransactionSnapshot());
	for (int lane = 0; lane < CHANGE_LANES; lane++)
		counts[lane] = queue_count(seen->id, lane, GetActiveSnapshot(),
								   MAX_COUNTED_CHANGES);
	PopActiveSnapshot();

	if ((progress = index_progress_find(seen->id, LW_EXCLUSIVE)) == NULL)
		return;
	for (int lane = 0; lane < CHANGE_LANES; lane++)
	{
		LaneProgress *counted = &progress->lanes[lane];

		if (counted->pending_since != 0)
			counted->queued = Max(counted->queued, counts[lane]);
	}
	progress->is_counted = true;
	index_progress_unlock(progress);
}

BatchOutcome
batch_run(Work *work, const IndexProgress *seen)
{
	IndexState *state = work->state;
	IndexBatch batch = {work, state, seen, .oldest = DT_NOEND};
	int64 began = monotonic_microseconds();
	BatchOutcome outcome = BATCH_DONE;

	if ((!seen->is_counted &&
		 task_transaction(work, count_changes,
						  unconstify(IndexProgress *, seen)) != NULL) ||
		task_transaction(work, run_batch, &batch) != NULL)
	{
		record_failure(state->id);
		state->knows_table = false; /* the table may have been dropped */
		return BATCH_FAILED;
	}
	record_success(&batch, began);
	for (int lane = 0; lane < PROGRESS_LANES; lane++)
	{
		const LaneVisit *visit = &batch.visits[lane];

		if (visit->began != 0 && lane < CHANGE_LANES)
			backlog_keep(&state->backlogs[lane], &visit->backlog,
						 work->memory);
		if (seen->lanes[lane].pending_since != 0 && !visit->is_drained)
			outcome = BATCH_MORE;
	}
	return batch.is_crowded ? BATCH_CROWDED : outcome;
}
