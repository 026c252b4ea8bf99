/*
 * What follows from TRUNCATE, which fires no write callback.
 *
 * The access method sees each partition go, whether by name, by CASCADE or by
 * logical replication.  Only afterwards can we tell that they all went, and
 * run SQL to empty the indexes' relations: at the end of the statement or,
 * where there is none, before commit.
 *
 * Citus empties a distributed table's shards after its partitions here.  The
 * changes still in the journal then only repeat work for global indexes, but
 * would be added to the sizes of item collections.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "replication/origin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/durability/durability.h"
#include "core/store/layout.h"
#include "core/util/format.h"
#include "core/util/lock.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "core/util/utility.h"
#include "features/citus/journal.h"
#include "features/citus/metadata.h"
#include "features/citus/nodes.h"
#include "features/index/queue.h"
#include "features/index/truncate.h"
#include "features/transfer/migration/guard.h"

#define DRAIN_MILLISECONDS 2000
#define NAP_MILLISECONDS 20

typedef struct Truncation
{
	Oid parent;
	List *partitions;
	SubTransactionId subtransaction;
} Truncation;

/* Those not yet settled, in TopTransactionContext. */
static List *truncations;

static Truncation *
truncation_of(const Table *table)
{
	Truncation *truncation;
	ListCell *cell;

	foreach(cell, truncations)
	{
		truncation = lfirst(cell);
		if (truncation->parent == table->relid)
			return truncation;
	}
	truncation = palloc(sizeof(Truncation));
	*truncation = (Truncation){table->relid, NIL,
							   GetCurrentSubTransactionId()};
	truncations = lappend(truncations, truncation);
	return truncation;
}

/* As in truncate_local_data_after_distributing_table(). */
static bool
spares_shards(void)
{
	return strcmp(GetConfigOption("citus.enable_ddl_propagation", false,
								  false),
				  "off") == 0;
}

/* journal_is_empty() would not see that. */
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

void
truncate_record(Relation partition)
{
	Table *table = layout_table(layout_of(partition));
	MemoryContext outer;
	Truncation *truncation;
	ListCell *cell;

	format_require();
	durability_note_write_of_all();

	/* Its rows have just been copied to shards. */
	if (replorigin_session_origin == DoNotReplicateId)
		return;

	if (citus_distributes(RelationGetRelid(partition)))
	{
		if (spares_shards())
			return;
		if (citus_is_worker_node())
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg(
						"cannot truncate a DynamoDB table on a worker node"),
					errhint("Connect to the coordinator."));
	}

	/* A parallel restore truncates each partition before loading it. */
	if (table == NULL || !table_is_complete(table))
		return;
	migration_guard_check(table);
	if (table->streamed)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot truncate DynamoDB table \"%s\" while its "
					   "stream is enabled",
					   table->name),
				errhint("Use DELETE, or disable the stream first."));
	if (table->replicated)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot truncate DynamoDB table \"%s\" while it has "
					   "replicas",
					   table->name),
				errhint("Use DELETE, or delete the replicas first."));
	if (table->queued_indexes == NIL)
		return;
	if (table->distributed && table->collections != NULL &&
		may_have_written(table, RelationGetRelid(partition)))
		refuse_uncollected(table);

	outer = MemoryContextSwitchTo(TopTransactionContext);
	truncation = truncation_of(table);
	truncation->partitions =
		list_append_unique_oid(truncation->partitions,
							   RelationGetRelid(partition));
	MemoryContextSwitchTo(outer);

	/* Once for each TRUNCATE, of which a subscriber may apply several. */
	if (linitial_oid(truncation->partitions) != RelationGetRelid(partition))
		return;
	foreach(cell, table->queued_indexes)
		queue_clear(((SecondaryIndex *) lfirst(cell))->id, true);
}

static void
settle(const Truncation *truncation)
{
	const Table *table = catalog_find_relation(truncation->parent);
	RoleSwitch outer;
	ListCell *cell;

	if (table == NULL)
		return;
	if (list_difference_oid(find_inheritance_children(table->relid, NoLock),
							truncation->partitions) != NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot truncate a part of DynamoDB table \"%s\"",
					   table->name),
				errdetail("The table has secondary indexes."),
				errhint("Truncate the whole table, or use DELETE."));
	if (table->distributed && table->collections != NULL &&
		!journal_is_empty(table->journal))
		refuse_uncollected(table);

	outer = role_enter(table->owner);
	foreach(cell, table->queued_indexes)
		statement_format("TRUNCATE %s",
						 ((SecondaryIndex *) lfirst(cell))->relation);
	role_leave(outer);
}

static void
settle_all(void)
{
	List *pending = truncations;
	ListCell *cell;

	if (pending == NIL)
		return;
	truncations = NIL;
	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach(cell, pending)
		settle(lfirst(cell));
	PopActiveSnapshot();
}

/* The collector needs a lock on the table, so this must precede ours. */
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
around_utility(const Utility *utility)
{
	bool truncating = IsA(utility->node, TruncateStmt);
	ListCell *cell;

	if (truncating)
	{
		foreach(cell, ((TruncateStmt *) utility->node)->relations)
			let_journal_drain(lfirst(cell));
	}
	utility_run(utility);
	if (truncating)
		settle_all();
}

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		settle_all();
	truncations = NIL;
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
						SubTransactionId parent, void *unused)
{
	ListCell *cell;

	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;
	foreach(cell, truncations)
	{
		if (((Truncation *) lfirst(cell))->subtransaction >= subtransaction)
			truncations = foreach_delete_current(truncations, cell);
	}
}

void
truncate_init(void)
{
	utility_wrap(around_utility);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}
