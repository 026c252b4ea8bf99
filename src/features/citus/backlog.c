/*
 * Bounds each journal.
 *
 * A journal is on the nodes, so the coordinator keeps an estimate of its size.
 * The API's writers raise the estimate as they commit, so the bound holds when
 * nothing is being collected.  The journal task lowers and corrects it.
 */
#include "postgres.h"

#include "core/table/backlog_pool.h"
#include "core/table/backpressure.h"
#include "core/util/uncommitted.h"
#include "features/citus/backlog.h"
#include "features/citus/feature.h"
#include "features/citus/journal.h"

/*
 * Even the smallest entry takes time to collect, so each counts for this more.
 */
#define ENTRY_OVERHEAD 1024

typedef struct JournalBacklog
{
	int64 bytes;
	int64 item_bytes; /* the average for an entry of the last batch */
} JournalBacklog;

typedef struct JournalWrites
{
	UncommittedEntry journal;
	int64 count;
} JournalWrites;

static BacklogPool backlogs;

static UncommittedSet uncommitted = {"dynamo journaled writes",
									 sizeof(JournalWrites)};

static void
charge(const JournalWrites *writes)
{
	JournalBacklog *backlog = backlog_pool_lock(&backlogs,
												writes->journal.key);

	backlog->bytes += writes->count * (backlog->item_bytes + ENTRY_OVERHEAD);
	backlog_pool_unlock(writes->journal.key);
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT)
	{
		for (UncommittedEntry *each = uncommitted.first; each;
			 each = each->next)
			charge((JournalWrites *) each);
	}
	uncommitted_clear_at_end(&uncommitted, event);
}

void
journal_backlog_init(void)
{
	backlog_pool_request(&backlogs, "dynamo journal backlogs",
						 sizeof(JournalBacklog));
	RegisterXactCallback(on_transaction_event, NULL);
}

void
journal_backlog_note_batch(Oid journal, JournalTaken taken)
{
	JournalBacklog *backlog = backlog_pool_lock(&backlogs, journal);
	int64 left = backlog->bytes - taken.bytes -
				 taken.entries * (int64) ENTRY_OVERHEAD;

	backlog->bytes = taken.more ? Max(left, 0) : 0;
	if (taken.entries > 0)
		backlog->item_bytes = taken.bytes / taken.entries;
	backlog_pool_unlock(journal);
}

void
journal_backlog_measure(Oid journal)
{
	int64 bytes = journal_size(journal, ENTRY_OVERHEAD);
	JournalBacklog *backlog = backlog_pool_lock(&backlogs, journal);

	backlog->bytes = bytes;
	backlog_pool_unlock(journal);
}

static bool
wants(const Table *table)
{
	return table->distributed && !table->is_shard &&
		   table_keeps_journal(table);
}

static bool
has_room(const Pause *pause)
{
	int64 bytes = ((JournalBacklog *) backlog_pool_lock(&backlogs,
														pause->subject))
					  ->bytes;

	backlog_pool_unlock(pause->subject);
	return setting_journal_max_backlog == 0 ||
		   bytes < setting_journal_max_backlog * (int64) 1024;
}

static void
hold_back(const Table *table, int writes)
{
	(void) backpressure_wait(table, "the collection of its changes", has_room,
							 table->journal);
}

static void
admit(const Table *table)
{
	JournalWrites *writes = uncommitted_enter(&uncommitted, table->journal);

	writes->count++;
}

const ChangeConsumer journal_backlog_consumer = {
	.wants = wants,
	.hold_back = hold_back,
	.admit = admit,
};
