/*
 * Slows the API's writers, so that their indexes stay within the lag allowed.
 *
 * Lag shows too late to steer by: writers can queue many seconds of work
 * before the oldest change is one second old.  So the task turns the lag that
 * is allowed into a limit on each index's queue, from the time that its
 * changes take.  Small queues get all that they need, and the rest is shared
 * equally, so only the tables that cause the backlog are slowed.
 *
 * Plain SQL can take a queue far past its limit.  The API's writers then go at
 * half the pace of the task, so that the queue shrinks and they still advance.
 *
 * A limit lapses unless the task renews it.  While the task is absent, stuck
 * or failing, only dynamo.index_max_queue holds writers back.
 */
#include "postgres.h"

#include "core/table/backpressure.h"
#include "core/table/index_definition.h"
#include "core/task/schedule.h"
#include "core/util/monotonic.h"
#include "features/index/feature.h"
#include "features/index/pressure.h"

#define LIMIT_LASTS_MICROSECONDS 1000000

/* The rest of dynamo.index_max_lag is for the writes that are in flight. */
#define LAG_TARGET_FRACTION 0.7

/* A batch's transaction costs about as much as so many changes. */
#define BATCH_OVERHEAD_CHANGES 16

#define FIRST_COST_MICROSECONDS 50
#define COST_SMOOTHING 0.25

static bool
is_limited(const IndexProgress *progress)
{
	return setting_index_max_lag > 0 && !index_progress_is_failing(progress) &&
		   progress->limited_until > monotonic_microseconds();
}

static bool
admits_writes(const IndexProgress *progress)
{
	int64 queued = index_progress_queued(progress);

	/* No batch would come to make room for writes that leave it alone. */
	if (queued == 0)
		return true;
	if (is_limited(progress))
		return progress->room > 0 || progress->paced > 0;
	return setting_index_max_queue == 0 || queued < setting_index_max_queue;
}

static bool
has_room(const Pause *pause)
{
	const IndexProgress *progress = index_progress_find(pause->subject,
														LW_SHARED);
	bool admits;

	if (progress == NULL)
		return true;
	admits = admits_writes(progress);
	index_progress_unlock(progress);
	return admits;
}

static void
take_room(int64 index_id, int writes)
{
	IndexProgress *progress = index_progress_find(index_id, LW_EXCLUSIVE);

	if (progress == NULL)
		return;
	if (progress->room > 0)
		progress->room -= writes;
	else
		progress->paced -= writes;
	index_progress_unlock(progress);
}

/* Room is taken only once every index has some, or retries would use it up. */
void
pressure_hold_back(const Table *table, int writes)
{
	const ListCell *cell;

	foreach(cell, table->queued_indexes)
	{
		int64 id = ((const SecondaryIndex *) lfirst(cell))->id;

		if (has_room(&(Pause){.subject = id}))
			continue;

		/* The count may be of changes that have gone, as with TRUNCATE. */
		task_wake(&index_task);
		backpressure_wait(table, "its indexes", has_room, id);
	}
	foreach(cell, table->queued_indexes)
		take_room(((const SecondaryIndex *) lfirst(cell))->id, writes);
}

static double
cost_of(const IndexProgress *progress)
{
	return progress->cost > 0 ? progress->cost : FIRST_COST_MICROSECONDS;
}

double
pressure_work(const IndexProgress *progress)
{
	return (double) (index_progress_queued(progress) +
					 BATCH_OVERHEAD_CHANGES) *
		   cost_of(progress);
}

static int
compare_work(const ListCell *a, const ListCell *b)
{
	double difference = pressure_work(lfirst(a)) - pressure_work(lfirst(b));

	return (difference > 0) - (difference < 0);
}

/* Returns the most work that an index may have, if the total is to fit. */
static double
fair_share(const List *pending, double total)
{
	List *ascending = list_copy(pending);
	int left = list_length(ascending);
	const ListCell *cell;

	list_sort(ascending, compare_work);
	foreach(cell, ascending)
	{
		double work = pressure_work(lfirst(cell));

		if (left == 1 || work * left > total)
			break;
		total -= work;
		left--;
	}
	return total / left;
}

static void
renew_limit(IndexProgress *progress)
{
	progress->room = progress->limit - index_progress_queued(progress);
	if (progress->room > 0)
		progress->paced = 0;
	progress->limited_until = monotonic_microseconds() +
							  LIMIT_LASTS_MICROSECONDS;
}

/*
 * The workers may do less for an index than this reckons, as when all its
 * changes are in one lane.  Its real lag then corrects the limit.
 */
void
pressure_set_limits(const List *pending, int workers)
{
	double target = setting_index_max_lag * 1000.0 * LAG_TARGET_FRACTION;
	const ListCell *cell;
	double share;

	if (pending == NIL || setting_index_max_lag == 0)
		return;
	share = fair_share(pending, target * workers);
	foreach(cell, pending)
	{
		IndexProgress *progress =
			index_progress_find(((const IndexProgress *) lfirst(cell))->id,
								LW_EXCLUSIVE);
		double excess;

		if (progress == NULL)
			continue;
		excess = Max(1, (double) progress->lag / target);
		progress->limit = (int64) (share / (excess * excess) /
								   cost_of(progress));
		renew_limit(progress);
		index_progress_unlock(progress);
	}
}

void
pressure_note_batch(IndexProgress *progress, int changes, int64 duration,
					int64 lag)
{
	double cost = (double) duration / (changes + BATCH_OVERHEAD_CHANGES);

	progress->cost = cost_of(progress) +
					 COST_SMOOTHING * (cost - cost_of(progress));
	progress->lag = lag;
	if (!is_limited(progress))
		return;
	progress->paced = Min(progress->paced, 0) + changes / 2;
	renew_limit(progress);
}
