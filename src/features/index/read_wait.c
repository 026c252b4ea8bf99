/*
 * Lets a read of a global index see the writes that were committed before it.
 *
 * A commit marks the bucket of each index key that it changes, with the time.
 * A read of a marked bucket hurries the index task, and waits until that has
 * applied every commit up to the mark.  A read of any other bucket only looks
 * at the index's progress.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "utils/guc.h"

#include "core/request/context.h"
#include "core/table/distribution.h"
#include "core/table/index_entry.h"
#include "core/task/schedule.h"
#include "core/util/catch.h"
#include "core/util/config.h"
#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "core/util/shared.h"
#include "features/index/commit.h"
#include "features/index/feature.h"
#include "features/index/progress.h"
#include "features/index/read_wait.h"
#include "features/index/wait.h"

#define BUCKET_COUNT (PG_UINT16_MAX + 1)

typedef struct DistributedWait
{
	const Table *table;
	const SecondaryIndex *index;
	int64 deadline;
} DistributedWait;

static pg_atomic_uint64 *marks;

KeyBucket
read_wait_bucket(int64 index_id, Str partition)
{
	return (
		KeyBucket) hash_bytes_extended((const unsigned char *) partition.data,
									   partition.len,
									   (uint64) MyDatabaseId << 32 ^ index_id);
}

void
read_wait_mark(KeyBucket bucket, int64 now)
{
	monotonic_advance(&marks[bucket], now);
}

void
read_wait_note_distributed(const Table *table, const Jsonb *old,
						   const Jsonb *new)
{
	const ListCell *cell;

	foreach(cell, table->queued_indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (index->kind == INDEX_GLOBAL)
			commit_note_entry(index->id, entry_change(table, index, old, new));
	}
}

/* Returns the time of the last commit that may have changed what is read. */
static int64
last_mark(const IndexProgress *progress, const SecondaryIndex *index,
		  const List *ranges)
{
	int64 last = ranges == NIL ? progress->marked_at : progress->all_marked_at;
	const ListCell *cell;

	foreach(cell, ranges)
	{
		const KeyRange *keys = lfirst(cell);
		Str partition = location_partition(keys->equal,
										   index->key.partition_count);
		int64 mark = (int64) pg_atomic_read_u64(
			&marks[read_wait_bucket(index->id, partition)]);

		last = Max(last, mark);
	}
	return last;
}

static bool
has_passed(const IndexProgress *progress, int64 mark)
{
	int64 pending_since = index_progress_pending_since(progress);

	return pending_since == 0 || pending_since > mark ||
		   index_progress_is_failing(progress);
}

static bool
is_over(const Pause *pause)
{
	const IndexProgress *progress = index_progress_find(pause->subject,
														LW_SHARED);
	bool is_over;

	if (progress == NULL)
		return true;
	is_over = has_passed(progress, pause->argument);
	index_progress_unlock(progress);
	return is_over;
}

/*
 * COMMIT PREPARED cannot tell which indexes it has changed.  So the first
 * reader after it assumes that any key of this one may have.
 */
static void
mark_for_prepared(IndexProgress *copy)
{
	int64 committed = index_progress_last_untraced_commit();
	IndexProgress *progress;

	if (!copy->has_prepared || committed <= copy->all_marked_at ||
		!index_progress_recheck(copy->id) ||
		(progress = index_progress_find(copy->id, LW_EXCLUSIVE)) == NULL)
		return;
	progress->marked_at = progress->all_marked_at = monotonic_microseconds();
	*copy = *progress;
	index_progress_unlock(progress);
}

static void
hurry(int64 index_id, int64 now)
{
	IndexProgress *progress = index_progress_find(index_id, LW_EXCLUSIVE);

	if (progress != NULL)
	{
		progress->awaited_at = now;
		index_progress_unlock(progress);
	}
	task_hurry(&index_task);
}

static void
poll_journal_and_queue(void *context)
{
	DistributedWait *wait = context;
	int guc_level = NewGUCNestLevel();

	config_set_nested("lock_timeout", psprintf("%d", setting_index_read_wait));
	(void) index_wait_for_some(wait->table,
							   list_make1(
								   unconstify(SecondaryIndex *, wait->index)),
							   wait->deadline);
	AtEOXact_GUC(false, guc_level);
}

/*
 * Only the journal on the nodes shows what is still to come, so this asks it.
 * That could not get past the transaction's own writes or DDL.  It fails while
 * any node is down, and the read may not need that node.
 */
static void
wait_for_distributed(DistributedWait wait)
{
	ErrorData *error;

	if (request_current()->must_not_wait ||
		relation_lock_is_held(wait.table->relid, RowExclusiveLock) ||
		TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return;
	error = catch_in_subtransaction(poll_journal_and_queue, &wait);
	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
}

void
read_wait(const Table *table, const SecondaryIndex *index, const List *ranges)
{
	IndexProgress progress;
	int64 now;
	int64 window_start;
	int64 pending_since;
	int64 deadline;
	int64 mark;

	if (setting_index_read_wait == 0 || IsolationUsesXactSnapshot() ||
		request_current()->has_paused_to_read || RecoveryInProgress() ||
		!index_progress_copy(index->id, &progress))
		return;
	mark_for_prepared(&progress);
	pending_since = index_progress_pending_since(&progress);
	if (pending_since == 0 && !table->distributed)
		return;

	now = monotonic_microseconds();
	window_start = now - setting_index_read_wait * INT64CONST(1000);
	deadline = monotonic_now() + setting_index_read_wait;
	mark = last_mark(&progress, index, ranges);
	if (mark < window_start || index_progress_is_failing(&progress) ||
		(pending_since != 0 && pending_since < window_start))
		return;
	if (table->distributed)
		wait_for_distributed((DistributedWait){table, index, deadline});
	else if (!has_passed(&progress, mark))
	{
		hurry(index->id, now);
		(void) pause_request(
			(Pause){PAUSE_READ, is_over, index->id, mark, deadline});
	}
}

static void
initialize(void)
{
	for (int i = 0; i < BUCKET_COUNT; i++)
		pg_atomic_init_u64(&marks[i], 0);
}

void
read_wait_init(void)
{
	shared_request("dynamo index marks", BUCKET_COUNT * sizeof(*marks), &marks,
				   initialize);
}
