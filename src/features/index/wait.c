/* Waits for the index task to catch up with a table's writes. */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"

#include "core/table/distribution.h"
#include "core/task/schedule.h"
#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "features/index/feature.h"
#include "features/index/lane.h"
#include "features/index/queue.h"
#include "features/index/wait.h"

#define LONGEST_NAP_MILLISECONDS 50

typedef struct Waiter
{
	const Table *table;
	uint64 end_xid; /* later transactions are not waited for */
	bool behind;
} Waiter;

static NORETURN void
refuse_own_changes(const Table *table)
{
	ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			errmsg("cannot wait for the indexes of table \"%s\" in a "
				   "transaction that has changed them",
				   table->name),
			errhint("Commit first."));
}

static bool
check_change(QueueEntry *change, void *context)
{
	Waiter *waiter = context;

	if (change->xid ==
		U64FromFullTransactionId(GetTopFullTransactionIdIfAny()))
		refuse_own_changes(waiter->table);
	waiter->behind = change->xid < waiter->end_xid ||
					 queue_entry_is_backfill(change);
	return !waiter->behind;
}

/*
 * The commit that ends a backfill shows in the queue a moment before it
 * reaches this backend's cached definition.
 */
static bool
is_still_backfilling(Oid relid, int64 index_id)
{
	const Table *table;
	const SecondaryIndex *index;

	AcceptInvalidationMessages();
	table = catalog_find_relation(relid);
	index = table ? index_find_queued(table, index_id) : NULL;
	return index != NULL && index->backfilling;
}

static bool
is_behind(Waiter *waiter, const SecondaryIndex *index)
{
	waiter->behind = false;
	PushActiveSnapshot(GetLatestSnapshot());
	queue_skim(index->id, SKIM_UNAPPLIED, GetActiveSnapshot(), check_change,
			   waiter);
	PopActiveSnapshot();
	return waiter->behind ||
		   (index->backfilling &&
			is_still_backfilling(waiter->table->relid, index->id));
}

/*
 * Refuses a wait that could never end.  The journal task can neither see this
 * transaction's journal entries, nor get past the lock that this transaction
 * holds if it has altered the journal.
 */
bool
index_wait_for_journal(const Table *table, int64 deadline)
{
	if (deadline > monotonic_now() &&
		(relation_lock_is_held(table->relid, RowExclusiveLock) ||
		 (journal_is_being_altered(table->journal) &&
		  !distribution->await_changes(table->journal, 0))))
		refuse_own_changes(table);
	return distribution->await_changes(table->journal, deadline);
}

static bool
wait_for_queue(Waiter *waiter, const SecondaryIndex *index, int64 deadline)
{
	for (long nap = 1; is_behind(waiter, index); nap++)
	{
		if (monotonic_now() >= deadline)
			return false;
		if (nap == 1)
			task_hurry(&index_task);
		monotonic_sleep(Min(nap, LONGEST_NAP_MILLISECONDS));
	}

	/*
	 * The last batch commits on the other nodes only after it has committed
	 * here.
	 */
	if (waiter->table->distributed)
		lane_await_whole(index->id);
	return true;
}

bool
index_wait_for_some(const Table *table, const List *indexes, int64 deadline)
{
	Waiter waiter = {table};
	const ListCell *cell;

	if (table->distributed && !index_wait_for_journal(table, deadline))
		return false;
	waiter.end_xid = U64FromFullTransactionId(ReadNextFullTransactionId());
	foreach(cell, indexes)
	{
		if (!wait_for_queue(&waiter, lfirst(cell), deadline))
			return false;
	}
	return true;
}

bool
index_wait(const Table *table, int64 deadline)
{
	return index_wait_for_some(table, table->queued_indexes, deadline);
}
