/* Keeps streams in step with DDL. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "core/task/eviction.h"
#include "core/util/monotonic.h"
#include "core/util/utility.h"
#include "features/stream/control.h"
#include "features/stream/feature.h"
#include "features/stream/guard.h"
#include "features/stream/slot.h"

#define EVICTION_MILLISECONDS 10000

static object_access_hook_type next_object_access;

/* Returns the table that the relation is, or is a partition of, or NULL. */
static Table *
table_of(Oid relid)
{
	char relkind = get_rel_relkind(relid);

	if (relkind == RELKIND_RELATION && get_rel_relispartition(relid))
		return catalog_find_relation(get_partition_parent(relid, true));
	return relkind == RELKIND_PARTITIONED_TABLE ?
			   catalog_find_relation(relid) :
			   NULL;
}

Table *
stream_table_being_dropped(ObjectAccessType access, Oid class, Oid object,
						   int column, const void *argument)
{
	Table *table;

	if (access != OAT_DROP || class != RelationRelationId || column != 0 ||
		(table = table_of(object)) == NULL)
		return NULL;

	/* A split drops a partition too, but the items live on in its halves. */
	if (object != table->relid &&
		(((const ObjectAccessDrop *) argument)->dropflags &
		 PERFORM_DELETION_INTERNAL))
		return NULL;
	return table;
}

/*
 * A stream outlives its table, so the drop is the last chance to record the
 * table's owner.
 */
static void
on_object_access(ObjectAccessType access, Oid class, Oid object, int column,
				 void *argument)
{
	const Table *table;

	if (next_object_access != NULL)
		next_object_access(access, class, object, column, argument);
	table = stream_table_being_dropped(access, class, object, column,
									   argument);
	if (table != NULL)
		control_forget(table, object == table->relid);
}

/*
 * PostgreSQL refuses to drop a database whose slot is in use, or whose workers
 * are slow to leave.  So we stop the workers first, under the lock that DROP
 * DATABASE is about to take anyway, which keeps new ones out.  If one is
 * stuck, DROP DATABASE reports that in its own words.
 */
static void
make_way_for_drop(const DropdbStmt *statement)
{
	Oid database = get_database_oid(statement->dbname, true);
	int64 deadline;

	if (!OidIsValid(database) || database == MyDatabaseId ||
		!database_ownercheck(database, GetUserId()))
		return;
	LockSharedObject(DatabaseRelationId, database, 0, AccessExclusiveLock);
	deadline = monotonic_now() + EVICTION_MILLISECONDS;

	/* A worker that has just started may be about to take the slot. */
	task_stop_worker(&stream_task, database, deadline);
	slot_evict_worker(database, deadline);
	tasks_evict(database, InvalidOid);
}

static void
check_command(Oid relid, const AlterTableCmd *command)
{
	const Table *table = table_of(relid);

	if (table == NULL || table->distributed || !control_captures(table))
		return;

	if (relid != table->relid &&
		castNode(ReplicaIdentityStmt, command->def)->identity_type !=
			REPLICA_IDENTITY_FULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot change the replica identity of DynamoDB table "
					   "\"%s\" while its %s is enabled",
					   table->name,
					   table->streamed ? "stream" : "Kinesis destination"));
}

/* Returns the relation whose replica identity is changing, or InvalidOid. */
static Oid
check_alter(const AlterTableStmt *statement)
{
	Oid relid = InvalidOid;
	ListCell *cell;

	foreach(cell, statement->cmds)
	{
		const AlterTableCmd *command = lfirst(cell);

		if (command->subtype != AT_ReplicaIdentity)
			continue;
		relid = RangeVarGetRelid(statement->relation, NoLock, true);
		check_command(relid, command);
	}
	return relid;
}

/* A dump says ONLY, and then gives each partition its own replica identity. */
static void
run_alter(const Utility *utility, const AlterTableStmt *statement)
{
	Oid relid = check_alter(statement);
	const Table *table;

	utility_run(utility);
	if (!OidIsValid(relid) || !statement->relation->inh)
		return;

	/* The name was looked up without a lock, and may have meant another. */
	CommandCounterIncrement();
	relid = RangeVarGetRelid(statement->relation, NoLock, true);
	table = table_of(relid);
	if (table != NULL && table->relid == relid)
		control_align_identity(table);
}

static void
around_utility(const Utility *utility)
{
	const Node *node = utility->node;

	if (IsA(node, DropdbStmt) && utility->top_level && !IsTransactionBlock() &&
		!XactReadOnly)
		make_way_for_drop((const DropdbStmt *) node);
	if (IsA(node, AlterTableStmt) && !IsBinaryUpgrade)
		run_alter(utility, (const AlterTableStmt *) node);
	else
		utility_run(utility);
}

void
stream_guard_init(void)
{
	utility_wrap(around_utility);
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;
}
