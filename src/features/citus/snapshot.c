/*
 * One snapshot of a distributed table.
 *
 * Each node takes its own while no writer of the table is committing on any of
 * them, so a transaction is in all of the snapshots or in none.  Only commits
 * are paused, for two queries of the shards.  A lock on the table would have
 * to outwait every open transaction, with all new writers queued behind it.
 *
 * The coordinator puts an order in a setting, and sends every shard a query
 * that reads no row.  That reaches the right nodes, as the caller's role and
 * in its transaction, so a rollback cleans up there too.  The orders are:
 *
 *     hold     hold a snapshot, which gets the slow work done early
 *     pause    close the commit gate, drain it, and take the snapshot again
 *     resume   open the gate, and fail if it did not stay closed
 *     read     run the query with the snapshot
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "core/util/catch.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "features/citus/commit_gate.h"
#include "features/citus/metadata.h"
#include "features/citus/nodes.h"
#include "features/citus/shard.h"
#include "features/citus/snapshot.h"

#define ORDER_SETTING "dynamo.shard_snapshot"

/* The longest that paused writers wait for one that is slow to commit. */
#define DRAIN_TIMEOUT "200"

#define MAX_TRIES 20
#define RETRY_MILLISECONDS 200

static char *order_setting;
static ExecutorStart_hook_type next_executor_start;

static void
set_order(const char *order, uint64 id)
{
	nodes_set(ORDER_SETTING, psprintf("%s " UINT64_FORMAT, order, id));
}

static bool
order_is(const char *order)
{
	return strncmp(order_setting, order, strlen(order)) == 0;
}

static uint64
ordered_id(void)
{
	return strtou64(order_setting + strcspn(order_setting, " "), NULL, 10);
}

/* The partitions of a distributed table's shards that the plan reads. */
static List *
shards_in(const PlannedStmt *plan)
{
	List *shards = NIL;
	const ListCell *cell;

	foreach(cell, plan->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_RELATION &&
			entry->relkind == RELKIND_RELATION &&
			OidIsValid(shard_table(entry->relid)))
			shards = lappend_oid(shards, entry->relid);
	}
	return shards;
}

/* The last of a node's shards to get here takes the snapshot that counts. */
static void
pause_shards(uint64 id, const List *shards)
{
	const ListCell *cell;

	commit_gate_close(id, shard_table(linitial_oid(shards)));
	foreach(cell, shards)
		commit_gate_drain(lfirst_oid(cell));
	held_snapshot_retake(id);
}

/* The portal runs the query with the snapshot that it finds here. */
static void
start_with_snapshot(QueryDesc *query, int flags, uint64 id)
{
	Snapshot snapshot = held_snapshot_open(id);

	UnregisterSnapshot(query->snapshot);
	query->snapshot = snapshot;
	PushActiveSnapshot(snapshot);
	next_executor_start(query, flags);
	PopActiveSnapshot();
}

static void
start_query(QueryDesc *query, int flags)
{
	bool has_order = order_setting[0] != '\0' &&
					 query->operation == CMD_SELECT && !IsParallelWorker();
	List *shards = has_order ? shards_in(query->plannedstmt) : NIL;

	if (shards != NIL && order_is("read"))
	{
		start_with_snapshot(query, flags, ordered_id());
		return;
	}

	/* This checks that the role may read the shards. */
	next_executor_start(query, flags);
	if (shards == NIL)
		return;
	if (order_is("hold"))
		held_snapshot_take(ordered_id(), SNAPSHOT_FOR_SHARDS, InvalidOid);
	else if (order_is("pause"))
		pause_shards(ordered_id(), shards);
	else if (order_is("resume"))
		commit_gate_open(ordered_id());
}

/* Neither planner can tell that the condition is false. */
static void
send_order(const char *order, uint64 id, const Table *table)
{
	set_order(order, id);
	statement_format("SELECT item FROM %s WHERE pg_catalog.pg_backend_pid() "
					 "OPERATOR(pg_catalog.=) 0",
					 table->relation);
}

typedef struct WantedSnapshot
{
	uint64 id;
	const Table *table;
} WantedSnapshot;

static void
take_on_all_nodes(void *context)
{
	uint64 id = ((const WantedSnapshot *) context)->id;
	const Table *table = ((const WantedSnapshot *) context)->table;
	char *lock_timeout = psprintf("%d", LockTimeout);

	nodes_set("lock_timeout", DRAIN_TIMEOUT);
	send_order("hold", id, table);

	commit_gate_close(id, table->relid);
	send_order("pause", id, table);
	send_order("resume", id, table);
	commit_gate_open(id);

	nodes_set(ORDER_SETTING, "");
	nodes_set("lock_timeout", lock_timeout);
}

/* Returns false after a timeout, whose rollback has opened the gates. */
static bool
try_to_take(uint64 id, const Table *table)
{
	ErrorData *error = catch_in_subtransaction(take_on_all_nodes,
											   &(WantedSnapshot){id, table});

	if (error != NULL && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
		ReThrowError(error);
	return error == NULL;
}

void
distributed_snapshot_take(uint64 id, SnapshotUse use, const Table *table,
						  bool may_retry)
{
	bool began = nodes_begin_writing();

	held_snapshot_take(id, use, table->relid);
	for (int tries = 1; !try_to_take(id, table); tries++)
	{
		if (!may_retry || tries == MAX_TRIES)
			ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
					errmsg("could not take one snapshot of all the shards of "
						   "table \"%s\"",
						   table->name),
					errdetail("A shard is locked, or a transaction that wrote "
							  "it has yet to finish committing."),
					errhint("Try again."));
		ResetLatch(MyLatch);
		monotonic_sleep(RETRY_MILLISECONDS);
	}
	nodes_end_writing(began);
}

bool
distributed_snapshot_begin_reading(uint64 id)
{
	bool began = nodes_begin_writing();

	set_order("read", id);

	/* Citus reads the shards that are here with the active snapshot. */
	config_set_local(ORDER_SETTING, "");
	return began;
}

void
distributed_snapshot_end_reading(bool began)
{
	nodes_set(ORDER_SETTING, "");
	nodes_end_writing(began);
}

void
distributed_snapshot_release(uint64 id)
{
	Arguments arguments = arguments_of_text(
		psprintf("SELECT dynamo_internal.release_snapshot(" UINT64_FORMAT ")",
				 id));

	statement_run_internal("SELECT FROM run_command_on_workers($1)",
						   &arguments, NULL, NULL);
}

int64
distributed_placement_hash(const Table *table)
{
	RoleSwitch outer = role_enter(extension_owner());
	int64 hash = 0;

	/* The transaction's own snapshot may be older than a move. */
	PushActiveSnapshot(GetLatestSnapshot());
	statement_read(psprintf("SELECT hashtext(string_agg(placementid || ' ' || "
							"groupid, ' ' ORDER BY placementid))::bigint "
							"FROM pg_dist_placement JOIN pg_dist_shard "
							"USING (shardid) WHERE logicalrelid::oid = %u",
							table->relid),
				   collect_int64, &hash);
	PopActiveSnapshot();
	role_leave(outer);
	return hash;
}

void
distributed_snapshots_init(void)
{
	commit_gates_init();
	if (!citus_is_loaded())
		return;
	DefineCustomStringVariable(ORDER_SETTING,
							   "What a node is to do for a snapshot of a "
							   "distributed table.",
							   NULL, &order_setting, "", PGC_USERSET,
							   GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE |
								   GUC_DISALLOW_IN_FILE,
							   NULL, NULL, NULL);
	next_executor_start = ExecutorStart_hook ? ExecutorStart_hook :
											   standard_ExecutorStart;
	ExecutorStart_hook = start_query;
}
