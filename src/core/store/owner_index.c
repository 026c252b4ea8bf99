/*
 * Lets a table's owner index it, without CREATE on the partitions' schema.
 *
 * PostgreSQL requires that privilege when it builds a partition's index, but
 * not when it finds a matching index there to attach.  So this file builds the
 * partitions' indexes first, skipping just that check.  The user's statement
 * then runs as written, through every other hook and event trigger.  If it
 * fails, as for lack of rights on its schema or tablespace, the partitions'
 * indexes are rolled back too.
 *
 * No role is switched and nothing is granted, and PostgreSQL chooses the names
 * of the partitions' indexes.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "parser/parse_utilcmd.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "core/store/owner_index.h"
#include "core/table/table.h"
#include "core/util/compat.h"
#include "core/util/role.h"

static bool
needs_help(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
		   catalog_find_relation(relid) != NULL &&
		   schema_aclcheck(get_namespace_oid(INTERNAL_SCHEMA, false),
						   GetUserId(), ACL_CREATE) != ACLCHECK_OK;
}

/*
 * Opens the table with the lock that the statement would take.  Returns NULL
 * if the statement is best left to succeed or fail by itself.
 */
static Relation
open_owned_table(const RangeVar *name, LOCKMODE lock)
{
	Oid relid;

	if (!name->inh || XactReadOnly || IsInParallelMode() ||
		!needs_help(RangeVarGetRelid(name, NoLock, true)))
		return NULL;
	relid = RangeVarGetRelidExtended(name, lock, 0,
									 RangeVarCallbackOwnsRelation, NULL);
	return needs_help(relid) ? table_open(relid, NoLock) : NULL;
}

/* A partition's columns may have other numbers than its parent's. */
static Node *
map_columns(Node *expression, Relation partition, Relation table)
{
	if (expression == NULL)
		return NULL;
	return linitial(
		map_partition_varattnos(list_make1(expression), 1, partition, table));
}

static IndexStmt *
index_for_partition(const IndexStmt *index, Relation partition, Relation table)
{
	IndexStmt *child = copyObjectImpl(index);
	ListCell *cell;

	child->idxname = NULL;
	child->relation = NULL;
	child->if_not_exists = false;
	child->whereClause = map_columns(child->whereClause, partition, table);
	foreach(cell, child->indexParams)
	{
		IndexElem *column = lfirst(cell);

		column->expr = map_columns(column->expr, partition, table);
	}
	return child;
}

/* Builds the index on each partition.  The IndexStmt must be transformed. */
static void
build_partition_indexes(const IndexStmt *index, Relation table)
{
	Oid internal = get_namespace_oid(INTERNAL_SCHEMA, false);
	List *partitions;
	ListCell *cell;

	/* If the name is taken, the statement will fail or do nothing. */
	if (index->idxname != NULL &&
		OidIsValid(
			get_relname_relid(index->idxname, RelationGetNamespace(table))))
		return;

	partitions = find_inheritance_children(RelationGetRelid(table), ShareLock);
	foreach(cell, partitions)
	{
		Oid relid = lfirst_oid(cell);
		Relation partition;
		IndexStmt *child;

		if (get_rel_namespace(relid) != internal)
			continue;
		partition = table_open(relid, NoLock);
		child = index_for_partition(index, partition, table);
		table_close(partition, NoLock);

		define_index_unchecked(relid, child);
		CommandCounterIncrement();
	}
}

static void
prepare_index(const IndexStmt *statement, const char *sql)
{
	Relation table = statement->concurrent ?
						 NULL :
						 open_owned_table(statement->relation, ShareLock);

	if (table == NULL)
		return;
	build_partition_indexes(transformIndexStmt(RelationGetRelid(table),
											   copyObjectImpl(statement), sql),
							table);
	table_close(table, NoLock);
}

/*
 * Returns true if the statement only adds unique or primary keys.  Any other
 * command could change the columns that such a key names.
 */
static bool
only_adds_unique_keys(const AlterTableStmt *statement)
{
	const ListCell *cell;

	foreach(cell, statement->cmds)
	{
		const AlterTableCmd *command = lfirst(cell);
		const Constraint *constraint = (const Constraint *) command->def;

		if (command->subtype != AT_AddConstraint ||
			(constraint->contype != CONSTR_UNIQUE &&
			 constraint->contype != CONSTR_PRIMARY))
			return false;
	}
	return statement->objtype == OBJECT_TABLE;
}

static void
prepare_constraints(const AlterTableStmt *statement, const char *sql)
{
	Relation table = only_adds_unique_keys(statement) ?
						 open_owned_table(statement->relation,
										  AccessExclusiveLock) :
						 NULL;
	List *before;
	List *after;
	const ListCell *cell;

	if (table == NULL)
		return;
	statement = transformAlterTableStmt(RelationGetRelid(table),
										copyObjectImpl(statement), sql,
										&before, &after);
	foreach(cell, statement->cmds)
	{
		const AlterTableCmd *command = lfirst(cell);

		if (command->subtype == AT_AddIndex)
			build_partition_indexes(castNode(IndexStmt, command->def), table);
	}
	table_close(table, NoLock);
}

void
owner_index_prepare(const Node *statement, const char *sql)
{
	if (IsA(statement, IndexStmt))
		prepare_index((const IndexStmt *) statement, sql);
	else if (IsA(statement, AlterTableStmt))
		prepare_constraints((const AlterTableStmt *) statement, sql);
}
