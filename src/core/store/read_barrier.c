/*
 * Keeps SQL from seeing an HTTP commit that a crash or a failover could undo.
 *
 * An HTTP request commits before the flush, and only its reply waits.  So a
 * statement that reads items waits too, once it has its snapshot and before it
 * reads a row.  Whatever that snapshot sees has committed by then, so one wait
 * covers a cursor to its end.  A write can also meet a row that is newer than
 * its snapshot, and the access method then has it wait again.
 *
 * The API's own statements on one key wait afterwards instead, and only for
 * that key's commits.  A loop of them would otherwise pay for a flush on each
 * iteration while the endpoint is busy.
 *
 * A request's triggers can write other tables.  Those are noted here, and a
 * statement that reads one of them waits for that table's commits.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "parser/parsetree.h"
#include "storage/procarray.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/snapmgr.h"

#include "core/durability/durability.h"
#include "core/store/read_barrier.h"
#include "core/util/role.h"
#include "core/util/utility.h"

static ExecutorStart_hook_type next_executor_start;

/*
 * The text of the statement that read_barrier_defer() exempted from waiting.
 */
static const char *deferred_sql;

/*
 * The last snapshot that is known to see only durable commits.  Statements
 * that share it need not wait for later ones, which they cannot see.
 */
static struct
{
	TransactionId xmax;
	uint32 running_count;
	TransactionId *running;
} safe;

static bool
is_known_safe(Snapshot snapshot)
{
	return safe.running != NULL && snapshot->xmax == safe.xmax &&
		   snapshot->xcnt == safe.running_count &&
		   !snapshot->takenDuringRecovery &&
		   (snapshot->xcnt == 0 ||
			memcmp(snapshot->xip, safe.running,
				   snapshot->xcnt * sizeof(TransactionId)) == 0);
}

static void
remember_safe(Snapshot snapshot)
{
	if (snapshot->takenDuringRecovery)
		return;
	if (safe.running == NULL)
		safe.running = MemoryContextAlloc(TopMemoryContext,
										  GetMaxSnapshotXidCount() *
											  sizeof(TransactionId));
	safe.xmax = snapshot->xmax;
	safe.running_count = snapshot->xcnt;
	for (uint32 i = 0; i < snapshot->xcnt; i++)
		safe.running[i] = snapshot->xip[i];
}

static bool
is_in_our_schemas(Oid relid)
{
	Oid schema = get_rel_namespace(relid);

	return schema == get_namespace_oid(TABLE_SCHEMA, true) ||
		   schema == get_namespace_oid(INTERNAL_SCHEMA, true);
}

/* Tables and global indexes are partitioned, and our catalog is not. */
static bool
holds_items(Oid relid)
{
	return (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ||
			get_rel_relispartition(relid)) &&
		   is_in_our_schemas(relid);
}

/*
 * Waits for the commits that concern the relation.  Returns true if that has
 * made the snapshot safe for every other relation too.
 */
static bool
await_relation(Oid relid, Snapshot snapshot)
{
	if (relid < FirstNormalObjectId)
		return false;
	if (!holds_items(relid))
	{
		durability_await_relation(relid);
		return false;
	}
	durability_await_all();
	remember_safe(snapshot);
	return true;
}

static void
await_relations(const List *range_table, Snapshot snapshot)
{
	const ListCell *cell;

	if (!durability_is_pending())
	{
		/* The transaction's later statements will use this snapshot too. */
		if (IsolationUsesXactSnapshot())
			remember_safe(snapshot);
		return;
	}
	if (is_known_safe(snapshot))
		return;
	foreach(cell, range_table)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_RELATION &&
			await_relation(entry->relid, snapshot))
			return;
	}
}

static void
note_write(Oid relid)
{
	const ListCell *cell;

	if (is_in_our_schemas(relid))
		return;

	/* A reader may name the partition that a row was routed to. */
	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
		durability_note_write_of_relation(lfirst_oid(cell));
}

static void
note_writes(const PlannedStmt *plan)
{
	const ListCell *cell;

	foreach(cell, plan->resultRelations)
		note_write(rt_fetch(lfirst_int(cell), plan->rtable)->relid);
}

/* Privileges are checked first, so a role that has none never waits. */
static void
start_statement(QueryDesc *query, int flags)
{
	bool deferred = deferred_sql != NULL && query->sourceText == deferred_sql;

	deferred_sql = NULL;
	next_executor_start(query, flags);
	if (deferred || (flags & EXEC_FLAG_EXPLAIN_ONLY))
		return;
	if (durability_commits_early())
		note_writes(query->plannedstmt);
	else if (query->snapshot != InvalidSnapshot &&
			 IsMVCCSnapshot(query->snapshot))
		await_relations(query->plannedstmt->rtable, query->snapshot);
}

/* Waits before COPY of a relation, which does not go through the executor. */
static void
around_utility(const Utility *utility)
{
	const CopyStmt *copy = (CopyStmt *) utility->node;

	if (IsA(copy, CopyStmt) && copy->relation != NULL &&
		durability_is_pending() && ActiveSnapshotSet() &&
		!is_known_safe(GetActiveSnapshot()))
		(void) await_relation(RangeVarGetRelid(copy->relation, NoLock, true),
							  GetActiveSnapshot());
	utility_run(utility);
}

void
read_barrier_init(void)
{
	next_executor_start = ExecutorStart_hook ? ExecutorStart_hook :
											   standard_ExecutorStart;
	ExecutorStart_hook = start_statement;
	utility_wrap(around_utility);
}

void
read_barrier_defer(const Table *table, SPIPlanPtr plan)
{
	const CachedPlanSource *source = linitial(SPI_plan_get_plan_sources(plan));

	if (!table->has_triggers && !table->has_policies)
		deferred_sql = source->query_string;
}

void
read_barrier_await(Oid relid, Snapshot snapshot)
{
	if (!durability_commits_early() && durability_is_pending() &&
		!is_known_safe(snapshot))
		(void) await_relation(relid, snapshot);
}

void
read_barrier_after_conflict(void)
{
	if (durability_is_pending())
		durability_await_all();
}

void
read_barrier_after_duplicate(TupleTableSlot *row)
{
	TransactionId writer;
	bool is_null;

	if (!durability_is_pending() || !ActiveSnapshotSet())
		return;
	writer = DatumGetTransactionId(
		slot_getsysattr(row, MinTransactionIdAttributeNumber, &is_null));
	if (!TransactionIdIsCurrentTransactionId(writer) &&
		XidInMVCCSnapshot(writer, GetActiveSnapshot()))
		durability_await_all();
}
