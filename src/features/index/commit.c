/*
 * Tells the index task and readers what a transaction changed, as it commits.
 *
 * That happens once others can see the commit, and before its client learns of
 * it.  So a snapshot that is taken after the noted time shows the changes, and
 * a reader that knows of the write finds its marks.  What a savepoint has
 * rolled back is still noted, which costs only a look at the queue.
 */
#include "postgres.h"

#include "core/util/monotonic.h"
#include "core/util/uncommitted.h"
#include "core/util/utility.h"
#include "features/index/commit.h"
#include "features/index/progress.h"
#include "features/index/read_wait.h"

/* This is enough for 100 items that each move in 20 indexes. */
#define MAX_MARKS 4096

typedef struct ChangedIndex
{
	UncommittedEntry entry; /* its key is the index's id */
	int64 changes[PROGRESS_LANES];
	bool has_marks;
	bool lacks_marks;
} ChangedIndex;

static UncommittedSet changed = {"dynamo changed indexes",
								 sizeof(ChangedIndex)};
static KeyBucket marks[MAX_MARKS];
static int mark_count;
static bool commits_prepared;

static ChangedIndex *
changed_index(int64 id)
{
	return uncommitted_enter(&changed, id);
}

void
commit_note_change(int64 index_id, int lane)
{
	changed_index(index_id)->changes[Min(lane, PROGRESS_BACKFILL)]++;
}

static void
note_key(ChangedIndex *index, Str partition)
{
	index->has_marks = true;
	if (mark_count < MAX_MARKS)
		marks[mark_count++] = read_wait_bucket(index->entry.key, partition);
	else
		index->lacks_marks = true;
}

void
commit_note_entry(int64 index_id, EntryChange change)
{
	if (change.from != NULL)
		note_key(changed_index(index_id), change.from->pk);
	if (change.to != NULL &&
		(change.from == NULL || !str_equal(change.from->pk, change.to->pk)))
		note_key(changed_index(index_id), change.to->pk);
}

static void
publish_index(const ChangedIndex *index, int64 now)
{
	IndexProgress *progress = index_progress_enter(index->entry.key);

	if (progress == NULL)
	{
		index_progress_note_untraced_commit();
		return;
	}
	for (int lane = 0; lane < PROGRESS_LANES; lane++)
	{
		if (index->changes[lane] > 0)
			lane_note_commit(&progress->lanes[lane], index->changes[lane],
							 now);
		progress->admitted = Max(progress->admitted - index->changes[lane], 0);
	}
	if (index->has_marks)
		progress->marked_at = Max(progress->marked_at, now);
	if (index->lacks_marks)
		progress->all_marked_at = Max(progress->all_marked_at, now);
	index_progress_unlock(progress);
}

/*
 * The marks come last, so a reader that sees one also sees the pending lane.
 */
static void
publish(void)
{
	int64 now = monotonic_microseconds();

	for (UncommittedEntry *each = changed.first; each; each = each->next)
		publish_index((ChangedIndex *) each, now);
	for (int i = 0; i < mark_count; i++)
		read_wait_mark(marks[i], now);
}

/* Another session will commit, and will not know what has changed. */
static void
publish_prepared(void)
{
	for (UncommittedEntry *each = changed.first; each; each = each->next)
	{
		IndexProgress *progress = index_progress_enter(each->key);

		if (progress == NULL)
			continue;
		progress->has_prepared = true;
		index_progress_unlock(progress);
	}
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT && changed.first != NULL)
		publish();
	if (event == XACT_EVENT_COMMIT && commits_prepared)
		index_progress_note_untraced_commit();
	if (event == XACT_EVENT_PREPARE)
		publish_prepared();
	if (uncommitted_clear_at_end(&changed, event))
	{
		mark_count = 0;
		commits_prepared = false;
	}
}

static void
around_utility(const Utility *utility)
{
	commits_prepared |= utility_commits_prepared(utility);
	utility_run(utility);
}

void
commit_init(void)
{
	utility_wrap(around_utility);
	RegisterXactCallback(on_transaction_event, NULL);
}
