/*
 * How far each busy index is behind.
 *
 * The entries are a cache, in sets that each have a lock.  An index that finds
 * its set full of work does without an entry until some of that is done.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"

#include "core/util/monotonic.h"
#include "core/util/shared.h"
#include "features/index/progress.h"

#define SET_COUNT 512
#define SET_SIZE 16
#define DATABASE_BUCKETS 64

/* The database of work that no worker has listed for this long may be gone. */
#define ABANDONED_MICROSECONDS (60 * INT64CONST(1000000))

typedef struct ProgressSet
{
	LWLock lock;
	int used;
	Oid databases[SET_SIZE];
	int64 ids[SET_SIZE];
	IndexProgress entries[SET_SIZE];
} ProgressSet;

typedef struct ProgressTable
{
	pg_atomic_uint64 untraced_commits[DATABASE_BUCKETS];
	ProgressSet sets[SET_COUNT];
} ProgressTable;

static ProgressTable *shared;

/* Ids are consecutive, so this spreads a database's indexes evenly. */
static ProgressSet *
set_of(int64 index_id)
{
	return &shared->sets[(murmurhash32(MyDatabaseId) + (uint64) index_id) %
						 SET_COUNT];
}

static IndexProgress *
find_in(ProgressSet *set, int64 index_id)
{
	for (int i = 0; i < set->used; i++)
	{
		if (set->ids[i] == index_id && set->databases[i] == MyDatabaseId)
			return &set->entries[i];
	}
	return NULL;
}

IndexProgress *
index_progress_find(int64 index_id, LWLockMode mode)
{
	ProgressSet *set = set_of(index_id);
	IndexProgress *progress;

	LWLockAcquire(&set->lock, mode);
	progress = find_in(set, index_id);
	if (progress == NULL)
		LWLockRelease(&set->lock);
	return progress;
}

static void
note_untraced_commit(Oid database)
{
	monotonic_advance(&shared->untraced_commits[database % DATABASE_BUCKETS],
					  monotonic_microseconds());
}

/* Returns the place of the entry that is missed least, or -1. */
static int
make_room(ProgressSet *set, int64 now)
{
	int idle = -1;
	int abandoned = -1;

	if (set->used < SET_SIZE)
		return set->used++;
	for (int i = 0; i < SET_SIZE; i++)
	{
		const IndexProgress *progress = &set->entries[i];

		if (!index_progress_has_work(progress) &&
			(idle < 0 || progress->listed_at < set->entries[idle].listed_at))
			idle = i;
		if (now - progress->listed_at > ABANDONED_MICROSECONDS)
			abandoned = i;
	}
	if (idle >= 0 || abandoned < 0)
		return idle;
	note_untraced_commit(set->databases[abandoned]);
	return abandoned;
}

IndexProgress *
index_progress_enter(int64 index_id)
{
	ProgressSet *set = set_of(index_id);
	IndexProgress *progress;
	int64 now;
	int place;

	LWLockAcquire(&set->lock, LW_EXCLUSIVE);
	if ((progress = find_in(set, index_id)) != NULL)
		return progress;
	now = monotonic_microseconds();
	if ((place = make_room(set, now)) < 0)
	{
		LWLockRelease(&set->lock);
		return NULL;
	}
	set->databases[place] = MyDatabaseId;
	set->ids[place] = index_id;
	set->entries[place] = (IndexProgress){index_id, .listed_at = now};
	return &set->entries[place];
}

void
index_progress_unlock(const IndexProgress *progress)
{
	LWLockRelease(&set_of(progress->id)->lock);
}

bool
index_progress_copy(int64 index_id, IndexProgress *copy)
{
	const IndexProgress *progress = index_progress_find(index_id, LW_SHARED);

	if (progress == NULL)
		return false;
	*copy = *progress;
	index_progress_unlock(progress);
	return true;
}

static bool
is_active(const IndexProgress *progress, int64 since)
{
	return progress->served_at >= since || index_progress_has_work(progress);
}

List *
index_progress_list(int64 active_since)
{
	int64 now = monotonic_microseconds();
	List *copies = NIL;

	for (ProgressSet *set = shared->sets; set < shared->sets + SET_COUNT;
		 set++)
	{
		/* A writer that adds an entry meanwhile wakes the task afterwards. */
		if (set->used == 0)
			continue;
		LWLockAcquire(&set->lock, LW_EXCLUSIVE);
		for (int i = 0; i < set->used; i++)
		{
			IndexProgress *progress = &set->entries[i];

			if (set->databases[i] != MyDatabaseId ||
				!is_active(progress, active_since))
				continue;
			progress->listed_at = now;
			copies = lappend(copies, memcpy(palloc(sizeof(IndexProgress)),
											progress, sizeof(IndexProgress)));
		}
		LWLockRelease(&set->lock);
	}
	return copies;
}

void
lane_note_commit(LaneProgress *lane, int64 changes, int64 now)
{
	if (lane->pending_since == 0 || now < lane->pending_since)
		lane->pending_since = now;
	lane->last_commit = Max(lane->last_commit, now);
	lane->queued += changes;
}

bool
index_progress_recheck(int64 index_id)
{
	int64 now = monotonic_microseconds();
	IndexProgress *progress = index_progress_enter(index_id);

	if (progress == NULL)
		return false;
	for (int lane = 0; lane < PROGRESS_LANES; lane++)
		lane_note_commit(&progress->lanes[lane], 0, now);
	index_progress_unlock(progress);
	return true;
}

void
index_progress_note_untraced_commit(void)
{
	note_untraced_commit(MyDatabaseId);
}

int64
index_progress_last_untraced_commit(void)
{
	return (int64) pg_atomic_read_u64(
		&shared->untraced_commits[MyDatabaseId % DATABASE_BUCKETS]);
}

int64
index_progress_queued(const IndexProgress *progress)
{
	int64 queued = 0;

	for (int lane = 0; lane < CHANGE_LANES; lane++)
		queued += progress->lanes[lane].queued;
	return queued;
}

int64
index_progress_pending_since(const IndexProgress *progress)
{
	int64 oldest = 0;

	for (int lane = 0; lane < CHANGE_LANES; lane++)
	{
		int64 since = progress->lanes[lane].pending_since;

		if (since != 0 && (oldest == 0 || since < oldest))
			oldest = since;
	}
	return oldest;
}

bool
index_progress_has_work(const IndexProgress *progress)
{
	return index_progress_pending_since(progress) != 0 ||
		   progress->lanes[PROGRESS_BACKFILL].pending_since != 0;
}

/* What was committed before the server started has left no trace. */
static void
initialize(void)
{
	for (int i = 0; i < DATABASE_BUCKETS; i++)
		pg_atomic_init_u64(&shared->untraced_commits[i], 1);
	for (int i = 0; i < SET_COUNT; i++)
		shared_lock_initialize(&shared->sets[i].lock);
}

void
index_progress_init(void)
{
	shared_request("dynamo index progress", sizeof(ProgressTable), &shared,
				   initialize);
}
