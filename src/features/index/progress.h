/*
 * How far each busy index is behind, in shared memory.
 *
 * Writers add to it as they commit, and the index task takes away.  It tells
 * the task where to work, writers when to slow down, and readers when to wait.
 * Only the queue is exact, and all of this can be rebuilt from it.
 *
 * Times are by monotonic_microseconds().
 */
#ifndef DYNAMO_INDEX_PROGRESS_H
#define DYNAMO_INDEX_PROGRESS_H

#include "nodes/pg_list.h"
#include "storage/lwlock.h"

#include "features/index/lane.h"
#include "features/index/queue.h"

/* One entry stands for all the lanes of a backfill. */
#define PROGRESS_BACKFILL CHANGE_LANES
#define PROGRESS_LANES (PROGRESS_BACKFILL + 1)

typedef struct LaneProgress
{
	/* Every commit before this time has been applied.  0 if all have. */
	int64 pending_since;
	int64 last_commit;
	int64 served_at;
	int64 queued;	  /* an estimate */
	QueuePlace floor; /* no change is left before it */
} LaneProgress;

typedef struct IndexProgress
{
	int64 id;
	LaneProgress lanes[PROGRESS_LANES];
	bool is_counted; /* the lanes include what was queued before this entry */
	int failures;	 /* since a batch last succeeded */
	int64 listed_at;
	int64 served_at;

	/* pressure.c keeps these. */
	double cost;	   /* the time that a change takes */
	double overhead;   /* and a batch besides */
	int64 lag;		   /* of the recent batches */
	double share;	   /* the most work that it may fairly queue */
	int64 limit;	   /* that in changes, or less while it is late */
	int64 rests_until; /* after it has had more than its share */
	int64 limited_until;
	int64 admitted; /* writes that are yet to commit, roughly */
	int64 room;		/* writes that may pass before the limit is reached */
	int64 paced;	/* and those that may pass after that */

	/* These are about the longest waiting writer, by monotonic_now(). */
	int64 turn_since;
	int64 turn_ends;

	/* These are for read_wait.c. */
	int64 marked_at;	 /* the last commit that changed any key */
	int64 all_marked_at; /* the last that did not say which */
	int64 awaited_at;
	bool has_prepared; /* a prepared transaction has changed the index */
} IndexProgress;

extern void index_progress_init(void);

/*
 * Each of these locks an index's entry, or returns NULL.  The first does if
 * there is none, and the second if there is no room for one.  Call only
 * functions that cannot fail until index_progress_unlock().
 */
extern IndexProgress *index_progress_find(int64 index_id, LWLockMode mode);
extern IndexProgress *index_progress_enter(int64 index_id);
extern void index_progress_unlock(const IndexProgress *progress);

/* Copies an index's entry.  Returns false if there is none. */
extern bool index_progress_copy(int64 index_id, IndexProgress *copy);

/*
 * Returns copies of this database's entries that are pending, or have had a
 * commit since the given time.
 */
extern List *index_progress_list(int64 active_since);

extern void lane_note_commit(LaneProgress *lane, int64 changes, int64 now);

/* Has the task look at all the index's lanes.  Fails for lack of room. */
extern bool index_progress_recheck(int64 index_id);

/*
 * Some commits leave no trace here, such as COMMIT PREPARED.  After one, the
 * task must look through the whole queue.  The second returns the last's time.
 */
extern void index_progress_note_untraced_commit(void);
extern int64 index_progress_last_untraced_commit(void);

/* These leave out a backfill.  The second is 0 if nothing is pending. */
extern int64 index_progress_queued(const IndexProgress *progress);
extern int64 index_progress_pending_since(const IndexProgress *progress);

extern bool index_progress_has_work(const IndexProgress *progress);

/* One failure may be a brush with a lock, and says little. */
static inline bool
index_progress_is_failing(const IndexProgress *progress)
{
	return progress->failures >= 3;
}

#endif
