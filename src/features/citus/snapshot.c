/*
 * One snapshot of a distributed table.
 *
 * Each node takes its own while no writer of the table is committing on any of
 * them, so a transaction is in all of the snapshots or in none.  Only commits
 * are paused, for two queries of the shards.  A lock on the table would have
 * to outwait every open transaction, with all new writers queued behind it.
 *
 * The coordinator puts a command in a setting, and sends every shard a query
 * that reads no row.  The query reaches the right nodes, as the caller's role
 * and in its transaction, so a rollback cleans up there too.  The commands
 * are:
 *
 *     hold     hold a snapshot, which gets the slow work done early
 *     pause    close the commit barrier, drain it, and take the snapshot again
 *     resume   open the barrier, and fail if it did not stay closed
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
#include "features/citus/commit_barrier.h"
#include "features/citus/metadata.h"
#include "features/citus/nodes.h"
#include "features/citus/shard.h"
#include "features/citus/snapshot.h"

#define COMMAND_SETTING "dynamo.shard_snapshot"

/* The longest that paused writers wait for one that is slow to commit. */
#define DRAIN_TIMEOUT "200"

#define MAX_TRIES 20
#define RETRY_MILLISECONDS 200

static char *command_setting;
static ExecutorStart_hook_type next_executor_start;

static void
set_command(const char *command, uint64 id)
{
	nodes_set(COMMAND_SETTING, psprintf("%s " UINT64_FORMAT, command, id));
}

static bool
command_is(const char *command)
{
	return strncmp(command_setting, command, strlen(command)) == 0;
}

static uint64
command_snapshot_id(void)
{
	return strtou64(command_setting + strcspn(command_setting, " "), NULL, 10);
}

/* Returns the OIDs of the distributed tables' shards that the plan reads. */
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

	commit_barrier_close(id, shard_table(linitial_oid(shards)));
	foreach(cell, shards)
		commit_barrier_drain(lfirst_oid(cell));
	held_snapshot_retake(id);
}

/*
 * Replaces the query's snapshot, because the portal runs the query with the
 * one that it finds in the QueryDesc.
 */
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
	bool has_command = command_setting[0] != '\0' &&
					   query->operation == CMD_SELECT && !IsParallelWorker();
	List *shards = has_command ? shards_in(query->plannedstmt) : NIL;

	if (shards != NIL && command_is("read"))
	{
		start_with_snapshot(query, flags, command_snapshot_id());
		return;
	}

	/* Starting the executor checks that the role may read the shards. */
	next_executor_start(query, flags);
	if (shards == NIL)
		return;
	if (command_is("hold"))
		held_snapshot_take(command_snapshot_id(), SNAPSHOT_FOR_SHARDS,
						   InvalidOid);
	else if (command_is("pause"))
		pause_shards(command_snapshot_id(), shards);
	else if (command_is("resume"))
		commit_barrier_open(command_snapshot_id());
}

/*
 * Sends a query that reads no row.  Neither Citus's planner nor PostgreSQL's
 * can tell that the condition is false, so it reaches every shard.
 */
static void
send_command(const char *command, uint64 id, const Table *table)
{
	set_command(command, id);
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
	send_command("hold", id, table);

	commit_barrier_close(id, table->relid);
	send_command("pause", id, table);
	send_command("resume", id, table);
	commit_barrier_open(id);

	nodes_set(COMMAND_SETTING, "");
	nodes_set("lock_timeout", lock_timeout);
}

/* Returns false after a timeout, whose rollback has opened the barriers. */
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

	set_command("read", id);

	/*
	 * Citus reads this node's own shards with the active snapshot, so they
	 * need no command.
	 */
	config_set_local(COMMAND_SETTING, "");
	return began;
}

void
distributed_snapshot_end_reading(bool began)
{
	nodes_set(COMMAND_SETTING, "");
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
	commit_barriers_init();
	if (!citus_is_loaded())
		return;
	DefineCustomStringVariable(COMMAND_SETTING,
							   "What a node is to do for a snapshot of a "
							   "distributed table.",
							   NULL, &command_setting, "", PGC_USERSET,
							   GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE |
								   GUC_DISALLOW_IN_FILE,
							   NULL, NULL, NULL);
	next_executor_start = ExecutorStart_hook ? ExecutorStart_hook :
											   standard_ExecutorStart;
	ExecutorStart_hook = start_query;
}
