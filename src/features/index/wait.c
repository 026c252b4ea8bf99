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
					 change->kind == QUEUE_BACKFILL;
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
	queue_skim(index->id, GetActiveSnapshot(), check_change, waiter);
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

bool
index_wait(const Table *table, int64 deadline)
{
	Waiter waiter = {table};
	const ListCell *cell;
	long nap = 0;

	if (table->distributed && !index_wait_for_journal(table, deadline))
		return false;
	waiter.end_xid = U64FromFullTransactionId(ReadNextFullTransactionId());
	foreach(cell, table->queued_indexes)
	{
		while (is_behind(&waiter, lfirst(cell)))
		{
			if (monotonic_now() >= deadline)
				return false;
			if (nap == 0)
				task_wake(&index_task);
			nap = Min(nap + 1, LONGEST_NAP_MILLISECONDS);
			monotonic_sleep(nap);
		}

		/*
		 * The last batch commits on the other nodes only after it has
		 * committed here.
		 */
		if (table->distributed)
			queue_await_batch(((const SecondaryIndex *) lfirst(cell))->id);
	}
	return true;
}
