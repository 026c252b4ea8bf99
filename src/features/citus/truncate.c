/*
 * TRUNCATE of a distributed table.
 *
 * Citus empties a distributed table's shards after its partitions on the
 * coordinator.  The changes still in the journal then only repeat work for
 * global indexes, but would be added to the sizes of item collections.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "replication/origin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/store/layout.h"
#include "core/table/distribution.h"
#include "core/util/monotonic.h"
#include "core/util/utility.h"
#include "features/citus/journal.h"
#include "features/citus/metadata.h"
#include "features/citus/nodes.h"
#include "features/citus/truncate.h"

#define DRAIN_MILLISECONDS 2000
#define NAP_MILLISECONDS 20

/* The OIDs of the truncated tables that have item collections. */
static List *to_check;
static SubTransactionId noted_in;

/*
 * Is only the coordinator's copy being truncated, as in
 * truncate_local_data_after_distributing_table()?
 */
static bool
spares_shards(void)
{
	return strcmp(GetConfigOption("citus.enable_ddl_propagation", false,
								  false),
				  "off") == 0;
}

/* The journal cannot show this transaction's own writes until it commits. */
static bool
may_have_written(const Table *table, Oid part)
{
	return relation_lock_is_held(table->relid, RowExclusiveLock) ||
		   relation_lock_is_held(part, RowExclusiveLock) ||
		   journal_is_being_altered(table->journal);
}

static NORETURN void
refuse_uncollected(const Table *table)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot truncate distributed table \"%s\" while changes "
				   "may be on their way to its item collections",
				   table->name),
			errhint(
				"Stop its writers, and truncate it in a transaction of its "
				"own; or use DELETE."));
}

bool
distributed_truncate_keeps_items(Relation partition)
{
	Table *table;
	MemoryContext outer;

	/* The rows have just been copied to shards: see sharding.c. */
	if (replorigin_session_origin == DoNotReplicateId)
		return true;
	if (!citus_distributes(RelationGetRelid(partition)))
		return false;
	if (spares_shards())
		return true;
	if (citus_is_worker_node())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot truncate a DynamoDB table on a worker node"),
				errhint("Connect to the coordinator."));

	table = layout_table(layout_of(partition));
	if (table == NULL || table->collections == NULL ||
		!table_is_complete(table))
		return false;
	if (may_have_written(table, RelationGetRelid(partition)))
		refuse_uncollected(table);
	noted_in = GetCurrentSubTransactionId();
	outer = MemoryContextSwitchTo(TopTransactionContext);
	to_check = list_append_unique_oid(to_check, table->relid);
	MemoryContextSwitchTo(outer);
	return false;
}

/*
 * Gives the journal task time to empty the journal.  That task needs a lock on
 * the table, so this must run before TRUNCATE takes its own.
 */
static void
let_journal_drain(const RangeVar *name)
{
	Oid relid = RangeVarGetRelid(name, NoLock, true);
	const Table *table = citus_distributes(relid) ?
							 catalog_find_relation(relid) :
							 NULL;
	int64 deadline = monotonic_now() + DRAIN_MILLISECONDS;

	if (table == NULL || table->collections == NULL ||
		may_have_written(table, relid))
		return;
	while (!journal_is_empty(table->journal) && monotonic_now() < deadline)
	{
		nodes_hurry(table->journal);
		monotonic_sleep(NAP_MILLISECONDS);
	}
}

static void
require_empty_journals(void)
{
	const ListCell *cell;

	foreach(cell, to_check)
	{
		const Table *table = catalog_find_relation(lfirst_oid(cell));

		if (table != NULL && !journal_is_empty(table->journal))
			refuse_uncollected(table);
	}
	to_check = NIL;
}

static void
around_utility(const Utility *utility)
{
	const ListCell *cell;

	if (!IsA(utility->node, TruncateStmt))
	{
		utility_run(utility);
		return;
	}
	foreach(cell, castNode(TruncateStmt, utility->node)->relations)
		let_journal_drain(lfirst(cell));
	utility_run(utility);
	require_empty_journals();
}

/* Logical replication truncates a table without any statement. */
static void
on_transaction_event(XactEvent event, void *unused)
{
	if (to_check != NIL &&
		(event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE))
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		require_empty_journals();
		PopActiveSnapshot();
	}
	to_check = NIL;
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
						SubTransactionId parent, void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB && noted_in >= subtransaction)
		to_check = NIL;
}

void
distributed_truncate_init(void)
{
	utility_wrap(around_utility);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}
