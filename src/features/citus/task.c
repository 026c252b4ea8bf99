/*
 * The journal task, which collects distributed tables' changes.
 *
 * Polling a journal queries every shard, so polls are spaced out.  A commit
 * through the API brings the next poll forward; writes in plain SQL, perhaps
 * on another node, wait for it.  Further polls follow at growing intervals,
 * since the nodes may commit a moment after the coordinator.
 */
#include "postgres.h"

#include "access/table.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "core/task/hold.h"
#include "core/task/round.h"
#include "core/task/session.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/citus/backlog.h"
#include "features/citus/collect.h"
#include "features/citus/feature.h"
#include "features/citus/nodes.h"

#define IDLE_BACKOFF ((Backoff){10, 1000})

/*
 * Unless it is behind, a journal gets at most 1 / SHARE_OF_TIME of the time.
 */
#define SHARE_OF_TIME 4

/*
 * Measuring a journal that is behind gets at most this fraction of the time.
 */
#define MEASURING_SHARE_OF_TIME 20

typedef struct JournalState
{
	Oid journal;
	uint32 commits; /* nodes_commit_count() before the last poll */
	int64 earliest;
	int64 idle_polls; /* since the last commit */
	int64 next_measurement;
} JournalState;

typedef struct Collection
{
	const char *journal;
	Collected collected;
	JournalTaken taken;
} Collection;

static bool
list_journal(TupleTableSlot *row, void *unused)
{
	const char *name = NameStr(*DatumGetName(row->tts_values[0]));
	Work *work = task_table_work(name,
								 TextDatumGetCString(row->tts_values[1]));
	bool is_orphaned = DatumGetBool(row->tts_values[2]);
	JournalState *state = work->state;
	Oid journal = internal_relid(name);
	uint32 commits = nodes_commit_count(journal);

	if (commits != state->commits || journal != state->journal)
		state->idle_polls = 0;

	/* Only the orphaned flag shows that the table has been dropped. */
	if (state->idle_polls == 0 || is_orphaned)
		work->due = Min(work->due, state->earliest);
	state->journal = journal;
	state->commits = commits;
	return true;
}

/*
 * This spares most databases a query.  Testing for Citus would not do, since a
 * database without Citus can restore a journal.
 */
static bool
may_have_journals(void)
{
	Relation catalog = table_open(internal_relid("journals"), AccessShareLock);
	bool has_pages = RelationGetNumberOfBlocks(catalog) > 0;

	table_close(catalog, NoLock);
	return has_pages;
}

static void
list_journals(void)
{
	if (may_have_journals() && !hold_is_on())
		statement_run_internal("SELECT relation, table_name, orphaned "
							   "FROM dynamo_internal.journals",
							   NULL, list_journal, NULL);
}

static void
collect(void *context)
{
	Collection *collection = context;

	session_become(extension_owner());
	collection->collected = collect_journal(collection->journal,
											&collection->taken);
}

static void
measure(void *state)
{
	session_become(extension_owner());
	journal_backlog_measure(((JournalState *) state)->journal);
}

/* Only a measurement can find what plain SQL has added to the journal. */
static void
measure_if_due(Work *work)
{
	JournalState *state = work->state;
	int64 began = monotonic_now();

	if (began < state->next_measurement)
		return;
	(void) task_transaction(work, measure, state);
	state->next_measurement = began + MEASURING_SHARE_OF_TIME *
										  (monotonic_now() - began);
}

static int64
run(Work *work)
{
	JournalState *state = work->state;
	Collection collection = {work->key};
	int64 began = monotonic_now();
	int64 rest;

	if (task_transaction(work, collect, &collection) != NULL)
		return NEVER;
	journal_backlog_note_batch(state->journal, collection.taken);
	if (collection.collected == COLLECTED_SOME)
	{
		measure_if_due(work);
		state->earliest = 0;
		return 0;
	}
	rest = (SHARE_OF_TIME - 1) * (monotonic_now() - began);
	rest = Min(rest, IDLE_BACKOFF.longest);
	state->earliest = monotonic_now() + rest;
	state->idle_polls++;
	if (collection.collected == COLLECTED_LAST)
		return NEVER;
	return Max(rest, backoff_pause(IDLE_BACKOFF, state->idle_polls - 1));
}

/*
 * Any DDL on a table causes some lock timeouts, so brief contention is not
 * reported.
 */
const Task journal_task = {
	.name = "journals",
	.action = "collect the changes of table",
	.settings = TASK_SETTINGS("lock_timeout", "100ms"),
	.timeout = 60000,
	.quiet_contention = 1000,
	.backoff = {20, 1000},
	.state_size = sizeof(JournalState),
	.list = list_journals,
	.run = run,
};
