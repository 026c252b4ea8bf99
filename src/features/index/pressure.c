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
 * Writers that wait poll for room, and some are quicker to take it than
 * others. So none may pass a writer that has been waiting much longer.
 *
 * A limit lapses unless the task renews it.  While the task is absent, stuck
 * or failing, only dynamo.index_max_queue holds writers back.
 */
#include "postgres.h"

#include "core/request/context.h"
#include "core/table/backpressure.h"
#include "core/table/index_definition.h"
#include "core/task/schedule.h"
#include "core/util/monotonic.h"
#include "features/index/feature.h"
#include "features/index/pressure.h"

#define LIMIT_LASTS_MICROSECONDS 1000000

/* The rest of dynamo.index_max_lag is for the writes that are in flight. */
#define LAG_TARGET_FRACTION 0.5

/* This stands for the cost of a change until the index has had a batch. */
#define FIRST_COST_MICROSECONDS 200

#define SMOOTHING 0.25
#define LONGEST_REST_LAGS 3

/* Past this, writers would wait too long for the queue to reach its limit. */
#define FAR_BEHIND_SHARES 3

/* A write that is admitted has usually committed after this long. */
#define COMMIT_MICROSECONDS 50000

/* A writer may pass those that have waited at most so much longer. */
#define OVERTAKING_MILLISECONDS 100

/*
 * A writer keeps its turn this long between polls, and this long once it is on
 * its way.  The first is short, because a writer that gives up says nothing.
 */
#define WAITING_TURN_MILLISECONDS 50
#define ADMITTED_TURN_MILLISECONDS 200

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
		return progress->rests_until == 0 ||
			   progress->rests_until <= monotonic_microseconds();
	if (setting_index_max_queue > 0 && queued >= setting_index_max_queue &&
		(progress->failures > 0 || !is_limited(progress)))
		return false;
	return !is_limited(progress) || progress->room > 0 || progress->paced > 0;
}

static bool
is_turn_of(const IndexProgress *progress, int64 held_back_since)
{
	return progress->turn_ends == 0 ||
		   progress->turn_ends <= monotonic_now() ||
		   (held_back_since != 0 &&
			held_back_since <= progress->turn_since + OVERTAKING_MILLISECONDS);
}

static void
claim_turn(IndexProgress *progress, int64 held_back_since, int milliseconds)
{
	int64 now = monotonic_now();

	if (progress->turn_ends > now && progress->turn_since < held_back_since)
		return;
	progress->turn_since = held_back_since;
	progress->turn_ends = now + milliseconds;
}

static bool
has_room(const Pause *pause)
{
	int64 since = pause->held_back_since;
	bool claims = since != 0 &&
				  monotonic_now() - since > OVERTAKING_MILLISECONDS;
	IndexProgress *progress =
		index_progress_find(pause->subject, claims ? LW_EXCLUSIVE : LW_SHARED);
	bool admits;

	if (progress == NULL)
		return true;
	admits = is_turn_of(progress, since) && admits_writes(progress);
	if (claims)
		claim_turn(progress, since,
				   admits ? ADMITTED_TURN_MILLISECONDS :
							WAITING_TURN_MILLISECONDS);
	index_progress_unlock(progress);
	return admits;
}

static void
take_room(int64 index_id, int writes)
{
	IndexProgress *progress = index_progress_find(index_id, LW_EXCLUSIVE);

	if (progress == NULL)
		return;
	if (request_current()->held_back_since == progress->turn_since)
		progress->turn_ends = 0;
	if (is_limited(progress))
		progress->admitted += writes;
	if (progress->room > 0)
		progress->room -= writes;
	else
		progress->paced -= writes;

	/* The writers that have waited out a rest must not all go at once. */
	if (progress->rests_until != 0)
		progress->rests_until = is_limited(progress) ?
									monotonic_microseconds() +
										COMMIT_MICROSECONDS :
									0;
	index_progress_unlock(progress);
}

/* Returns NULL if all the table's indexes have room. */
static const SecondaryIndex *
find_full_index(const Table *table)
{
	Pause pause = {.held_back_since = request_current()->held_back_since};
	const ListCell *cell;

	foreach(cell, table->queued_indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		pause.subject = index->id;
		if (!has_room(&pause))
			return index;
	}
	return NULL;
}

/*
 * Room is taken only when every index has some.  A parked request starts again
 * from the first index, so SQL does too, or it would always get in first.
 */
void
pressure_hold_back(const Table *table, int writes)
{
	const SecondaryIndex *full;
	const ListCell *cell;

	while ((full = find_full_index(table)) != NULL)
	{
		/* The count may be of changes that have gone, as with TRUNCATE. */
		task_wake(&index_task);
		if (!backpressure_wait(table, "its indexes", has_room, full->id))
			break;
	}
	foreach(cell, table->queued_indexes)
		take_room(((const SecondaryIndex *) lfirst(cell))->id, writes);
}

static double
lag_target(void)
{
	return setting_index_max_lag * 1000.0 * LAG_TARGET_FRACTION;
}

bool
pressure_is_late(int64 lag)
{
	return setting_index_max_lag > 0 && (double) lag > lag_target();
}

static double
cost_of(const IndexProgress *progress)
{
	return progress->cost > 0 ? progress->cost : FIRST_COST_MICROSECONDS;
}

double
pressure_work(const IndexProgress *progress)
{
	return (double) index_progress_queued(progress) * cost_of(progress) +
		   progress->overhead;
}

static int
compare_work(const ListCell *a, const ListCell *b)
{
	double difference = pressure_work(lfirst(a)) - pressure_work(lfirst(b));

	return (difference > 0) - (difference < 0);
}

/* How the work that may be queued is shared among the busy indexes. */
typedef struct Shares
{
	double least; /* an equal part, which any index may have */
	double most;  /* what fits, once smaller queues have all they need */
	double spare; /* an equal part of what is not in use */
} Shares;

static Shares
share_out(const List *pending, double total)
{
	List *ascending = list_copy(pending);
	int count = list_length(ascending);
	Shares shares = {total / count};
	const ListCell *cell;

	list_sort(ascending, compare_work);
	foreach(cell, ascending)
	{
		double work = pressure_work(lfirst(cell));
		int left = count - foreach_current_index(cell);

		shares.most = total / left;
		if (work > shares.most)
			return shares;
		total -= work;
	}
	shares.spare = total / count;
	return shares;
}

static void
renew_limit(IndexProgress *progress)
{
	int64 now = monotonic_microseconds();

	progress->room = progress->limit - index_progress_queued(progress) -
					 progress->admitted;
	if (progress->room > 0)
		progress->paced = 0;
	progress->limited_until = Max(now, progress->rests_until) +
							  LIMIT_LASTS_MICROSECONDS;
}

/*
 * The workers may do less for an index than this reckons, as when all its
 * changes are in one lane.  Its real lag then corrects the limit.
 */
void
pressure_set_limits(const List *pending, int workers)
{
	double target = lag_target();
	const ListCell *cell;
	Shares shares;

	if (pending == NIL || setting_index_max_lag == 0)
		return;
	shares = share_out(pending, target * workers);
	foreach(cell, pending)
	{
		IndexProgress *progress =
			index_progress_find(((const IndexProgress *) lfirst(cell))->id,
								LW_EXCLUSIVE);
		double excess;
		double share;

		if (progress == NULL)
			continue;
		excess = Max(1, (double) progress->lag / target);
		share = pressure_work(progress) + shares.spare;
		share = Max(shares.least, Min(share, shares.most));
		progress->share = share;
		progress->limit = (int64) (Max(share - progress->overhead, 0) /
								   cost_of(progress) / (excess * excess));
		renew_limit(progress);
		index_progress_unlock(progress);
	}
}

/*
 * One request can be more than an index's share, when very many are busy.  The
 * index's writers then wait for as long as the excess is worth.
 */
static void
rest_after_excess(IndexProgress *progress, BatchTimes batch)
{
	double excess =
		(double) (batch.applying + batch.overhead) / progress->share - 1;
	int64 rest = (int64) (lag_target() * Min(excess, LONGEST_REST_LAGS));

	progress->rests_until = rest > 0 && batch.changes > FEW_CHANGES ?
								monotonic_microseconds() + rest :
								0;
}

void
pressure_note_batch(IndexProgress *progress, BatchTimes batch)
{
	double cost = (double) batch.applying / batch.changes;

	progress->cost = cost_of(progress) +
					 SMOOTHING * (cost - cost_of(progress));
	progress->overhead += SMOOTHING *
						  ((double) batch.overhead - progress->overhead);

	/* Lanes differ, and the worst one counts. */
	progress->lag = Max(batch.lag,
						progress->lag - (progress->lag - batch.lag) / 4);

	/* Some of those writes have failed, or have left this index alone. */
	progress->admitted /= 2;
	if (!is_limited(progress))
		return;
	rest_after_excess(progress, batch);
	progress->paced = Min(progress->paced, 0);
	if (pressure_work(progress) > FAR_BEHIND_SHARES * progress->share)
		progress->paced += batch.changes / 2;
	renew_limit(progress);
}
