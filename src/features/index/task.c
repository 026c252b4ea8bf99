/*
 * The task that keeps global indexes in step with their tables.
 *
 * Each index is one piece of work, whose key is the index's id.  A round is
 * short, and serves the indexes that need it most, so a write to an idle table
 * does not wait for a pass over all the busy ones.  The task's own worker also
 * calls helpers, and sets the limits that slow writers.
 */
#include "postgres.h"

#include <math.h>

#include "utils/memutils.h"

#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/util/monotonic.h"
#include "features/index/batch.h"
#include "features/index/feature.h"
#include "features/index/pressure.h"

#define ROUND_INDEXES 16
#define ROUND_MILLISECONDS 10

/* An index keeps its place in the queue for this long after its last batch. */
#define REMEMBER_MICROSECONDS 10000000

/* So much queued work calls for one more worker. */
#define WORKER_MICROSECONDS 50000

/* A backfill queues so many steps even if each lane needs only one. */
#define SMALL_BACKFILL_STEPS (2 * KEY_LANES + 1)

#define FEW_CHANGES_WEIGHT 100
#define LATE_WEIGHT 8

#define CROWDED_PAUSE_MILLISECONDS 2

typedef struct Candidate
{
	const IndexProgress *progress;
	double urgency;
} Candidate;

/* These are about the present round. */
static int64 round_ends;
static bool has_left_out_work;

/*
 * Finds the changes whose commits left no trace in the indexes' progress.  An
 * index for which that has no room is tried again in the next round.
 */
static void
look_through_queue(void)
{
	static int64 looked_at;
	static List *found;
	int64 now = monotonic_microseconds();
	ListCell *cell;

	if (found == NIL && index_progress_last_untraced_commit() >= looked_at)
	{
		found = queue_index_ids(TopMemoryContext);
		looked_at = now;
	}
	foreach(cell, found)
	{
		int64 *id = lfirst(cell);

		if (!index_progress_recheck(*id))
			continue;
		pfree(id);
		found = foreach_delete_current(found, cell);
	}
	if (found != NIL || index_progress_last_untraced_commit() >= looked_at)
		task_wake(&index_task);
}

static Work *
list_index(const IndexProgress *progress)
{
	Work *work = task_work(psprintf(INT64_FORMAT, progress->id), NULL);
	IndexState *state = work->state;

	/* A bare id would mean nothing in a message. */
	if (!work->is_table)
		work->subject = "";
	state->id = progress->id;
	state->served_at = progress->served_at;
	return work;
}

/*
 * Indexes take turns, by how long each has waited.  One that is late gets more
 * turns, but not all, since plain SQL can put it any distance behind.  A few
 * changes go ahead of the rest, because they delay those very little.  A
 * backfill starts from behind.
 */
static double
urgency_of(const IndexProgress *progress, int64 now)
{
	int64 pending_since = index_progress_pending_since(progress);
	double waited = (double) (now - Max(pending_since, progress->served_at));

	if (pending_since != 0 && progress->awaited_at >= pending_since)
		return HUGE_VAL;
	if (pending_since == 0)
		return (double) (now - progress->served_at) -
			   BACKFILL_YIELD_MICROSECONDS;
	if (index_progress_queued(progress) <= FEW_CHANGES)
		return waited * FEW_CHANGES_WEIGHT;
	return progress->served_at > pending_since &&
				   pressure_is_late(now - pending_since) ?
			   waited * LATE_WEIGHT :
			   waited;
}

static int
compare_urgency(const ListCell *a, const ListCell *b)
{
	double left = ((const Candidate *) lfirst(a))->urgency;
	double right = ((const Candidate *) lfirst(b))->urgency;

	return (left < right) - (left > right);
}

/* Returns the indexes that can have a batch now, the most urgent first. */
static List *
rank(const List *indexes)
{
	int64 now = monotonic_microseconds();
	List *candidates = NIL;
	const ListCell *cell;

	foreach(cell, indexes)
	{
		const IndexProgress *progress = lfirst(cell);
		Candidate *candidate;

		if (!index_progress_has_work(progress) || progress->failures > 0)
			continue;
		candidate = palloc(sizeof(Candidate));
		*candidate = (Candidate){progress, urgency_of(progress, now)};
		candidates = lappend(candidates, candidate);
	}
	list_sort(candidates, compare_urgency);
	return candidates;
}

static void
call_helpers_and_limit_writers(const List *indexes)
{
	List *pending = NIL;
	double wanted = 0;
	const ListCell *cell;
	int helpers;

	foreach(cell, indexes)
	{
		const IndexProgress *progress = lfirst(cell);

		if (index_progress_is_failing(progress))
			continue;
		if (progress->lanes[PROGRESS_BACKFILL].queued > SMALL_BACKFILL_STEPS)
			wanted += KEY_LANES;
		if (index_progress_pending_since(progress) == 0)
			continue;
		wanted += Min(pressure_work(progress) / WORKER_MICROSECONDS,
					  KEY_LANES - 1);
		pending = lappend(pending, lfirst(cell));
	}
	helpers = task_call_helpers((int) Min(wanted, setting_index_workers - 1));
	pressure_set_limits(pending, 1 + helpers);
}

/*
 * An index whose last batch failed is left to the task's own worker, which
 * reports the error, and backs off.
 */
static void
list_indexes(void)
{
	bool is_helper = task_is_helper();
	List *indexes;
	List *ranked;
	ListCell *cell;

	if (!is_helper)
		look_through_queue();
	indexes = index_progress_list(monotonic_microseconds() -
								  REMEMBER_MICROSECONDS);
	if (!is_helper)
		call_helpers_and_limit_writers(indexes);

	ranked = rank(indexes);
	has_left_out_work = list_length(ranked) > ROUND_INDEXES;
	ranked = list_truncate(ranked, ROUND_INDEXES);
	foreach(cell, ranked)
		(void) list_index(((Candidate *) lfirst(cell))->progress);
	foreach(cell, indexes)
	{
		const IndexProgress *progress = lfirst(cell);
		Work *work = list_index(progress);
		IndexState *state = work->state;

		state->is_retried = work->has_error_row ||
							(progress->failures > 0 && !is_helper);
		work->due = state->is_retried ? 0 : NEVER;
	}
	foreach(cell, ranked)
		list_index(((Candidate *) lfirst(cell))->progress)->due = 0;
	round_ends = NEVER;
}

/*
 * Returns false if another worker has turned to the index since the listing.
 */
static bool
take_turn(const IndexState *state, IndexProgress *seen)
{
	IndexProgress *progress = index_progress_find(state->id, LW_EXCLUSIVE);
	bool is_ours;

	if (progress == NULL)
		return false;
	is_ours = progress->served_at == state->served_at;
	if (is_ours)
		progress->served_at = monotonic_microseconds();
	*seen = *progress;
	index_progress_unlock(progress);
	return is_ours;
}

static int64
run(Work *work)
{
	const IndexState *state = work->state;
	int64 now = monotonic_now();
	IndexProgress seen;
	BatchOutcome outcome;

	/* A retry comes last in each round, so it must run even if time is up. */
	work->keeps_error = true;
	round_ends = Min(round_ends, now + ROUND_MILLISECONDS);
	if ((now >= round_ends && !state->is_retried) || !take_turn(state, &seen))
		return 0;

	outcome = batch_run(work, &seen);
	work->keeps_error = outcome == BATCH_CROWDED;
	if (outcome == BATCH_CROWDED)
		return CROWDED_PAUSE_MILLISECONDS;
	return outcome == BATCH_MORE || has_left_out_work ? 0 : NEVER;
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
	.quiet_contention = 1000,
	.backoff = {20, 2000},
	.state_size = sizeof(IndexState),
	.list = list_indexes,
	.run = run,
};
