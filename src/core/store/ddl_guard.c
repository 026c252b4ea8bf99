/*
 * Refuses DDL that would go around the access method or the catalog.
 *
 * Users may add columns, constraints, indexes, triggers and policies to a
 * table's relation.  They may not change its name, its partitions, or the
 * columns that hold the items.  Dropping it is DeleteTable by another name.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "core/store/ddl_guard.h"
#include "core/store/owner_index.h"
#include "core/store/primary_key.h"
#include "core/store/relation.h"
#include "core/table/distribution.h"
#include "core/table/table.h"
#include "core/util/compat.h"
#include "core/util/role.h"
#include "core/util/utility.h"

/*
 * True during align_owner(), which runs ALTER TABLE for a distributed table.
 */
static bool aligning;

/* Returns the table whose relation or partition has this name, or NULL. */
static Table *
table_of(const RangeVar *name)
{
	Oid relid = name ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
	char relkind = OidIsValid(relid) ? get_rel_relkind(relid) : '\0';

	if (relkind == RELKIND_RELATION && get_rel_relispartition(relid))
		return catalog_find_relation(get_partition_parent(relid, true));
	if (relkind == RELKIND_PARTITIONED_TABLE)
		return catalog_find_relation(relid);
	return NULL;
}

static NORETURN void
refuse(const Table *table, const char *action)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot %s DynamoDB table \"%s\"", action, table->name));
}

/*
 * Like refuse(), with a hint for Citus's functions that convert a table, which
 * begin by renaming it or detaching a partition.
 */
static NORETURN void
refuse_conversion(const Table *table, const char *action)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot %s DynamoDB table \"%s\"", action, table->name),
			distribution->is_installed() ?
				errhint("Nor can Citus's functions convert the table. Only "
						"dynamo_distribute_table() distributes it, and that "
						"cannot be undone.") :
				0);
}

static void
check_column(const Table *table, const char *column)
{
	if (strcmp(column, "pk") == 0 || strcmp(column, "item") == 0 ||
		(strcmp(column, "sk") == 0 && table_has_sort_key(table)))
		refuse(table, psprintf("change column \"%s\" of", column));
}

static void
check_rename(const RenameStmt *statement)
{
	Table *table = table_of(statement->relation);

	if (table == NULL)
		return;
	if (statement->renameType == OBJECT_COLUMN ||
		statement->renameType == OBJECT_ATTRIBUTE)
		check_column(table, statement->subname);
	else if (statement->subname == NULL)
		refuse_conversion(table, "rename");
}

/* A partition may be dropped only after the primary key: see primary_key.c. */
static void
check_drop(const DropStmt *statement)
{
	ListCell *cell;

	if (statement->removeType != OBJECT_TABLE)
		return;
	foreach(cell, statement->objects)
	{
		RangeVar *name = makeRangeVarFromNameList(lfirst(cell));
		Table *table = table_of(name);

		if (table != NULL &&
			RangeVarGetRelid(name, NoLock, true) != table->relid &&
			table_is_complete(table))
			refuse(table, "drop a part of");
	}
}

/*
 * Only a superuser can change a distributed table's owner.  No other role
 * could give away the partitions, and Citus lets only one role change a
 * table's shards in a transaction.
 */
static void
check_owner_change(const Table *table)
{
	if (table->distributed && !superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be superuser to change the owner of distributed "
					   "table \"%s\"",
					   table->name));
}

/* Refuses to attach a table to a parent, whose DDL would reach its columns. */
static void
check_attachment(const AlterTableStmt *statement)
{
	ListCell *cell;

	foreach(cell, statement->cmds)
	{
		const AlterTableCmd *command = lfirst(cell);
		const Table *table;

		if (command->subtype != AT_AttachPartition)
			continue;
		table = table_of(castNode(PartitionCmd, command->def)->name);
		if (table != NULL)
			refuse(table, "give a parent to");
	}
}

/* Returns the table if its owner is changing. */
static const Table *
check_alter(const AlterTableStmt *statement)
{
	const Table *table = table_of(statement->relation);
	const Table *changing_owner = NULL;
	ListCell *cell;

	if (table == NULL)
		return NULL;
	foreach(cell, statement->cmds)
	{
		const AlterTableCmd *command = lfirst(cell);

		switch (command->subtype)
		{
			case AT_AlterColumnType:
			case AT_DropColumn:
			case AT_DropNotNull:
				check_column(table, command->name);
				break;
			case AT_DropConstraint:
				primary_key_check_drop(table, command->name);
				break;
			case AT_AddConstraint:
				primary_key_check_add(table,
									  castNode(Constraint, command->def));
				break;
			case AT_AddOf: /* ALTER TYPE would then reach the columns */
				refuse(table, "give a type to");
			case AT_SetAccessMethod:
				refuse(table, "change the access method of");
			case AT_SetUnLogged:
				refuse(table, "turn off logging for");
			case AT_DetachPartition:
				refuse_conversion(table, "detach a partition of");
			case AT_ChangeOwner:
				check_owner_change(table);
				changing_owner = table;
				break;
			default:
				break;
		}
	}
	return changing_owner;
}

static const Table *
check_statement(const Node *statement)
{
	const Table *table;

	switch (nodeTag(statement))
	{
		case T_AlterTableStmt:
			check_attachment((const AlterTableStmt *) statement);
			return check_alter((const AlterTableStmt *) statement);
		case T_RenameStmt:
			check_rename((const RenameStmt *) statement);
			break;
		case T_DropStmt:
			check_drop((const DropStmt *) statement);
			break;
		case T_CreateTrigStmt:
			/* A trigger on a partition does not invalidate the parent. */
			table = table_of(((const CreateTrigStmt *) statement)->relation);
			if (table != NULL)
				CacheInvalidateRelcacheByRelid(table->relid);
			break;
		case T_AlterObjectSchemaStmt:
			table = table_of(
				((const AlterObjectSchemaStmt *) statement)->relation);
			if (table != NULL)
				refuse(table, "change the schema of");
			break;
		default:
			break;
	}
	return NULL;
}

static bool
constraint_has_parent(Oid relid, const char *name)
{
	Oid constraint = get_relation_constraint_oid(relid, name, true);
	HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));
	Oid parent;

	if (!HeapTupleIsValid(tuple))
		return false;
	parent = ((Form_pg_constraint) GETSTRUCT(tuple))->conparentid;
	ReleaseSysCache(tuple);
	return OidIsValid(parent);
}

/*
 * pg_dump --clean drops a key's constraint on each partition before the
 * parent's, which PostgreSQL refuses.  Returns true to skip such a statement:
 * dropping the parent's constraint drops the partitions' too.
 */
static bool
skip_drop_of_inherited_key(const Node *node)
{
	const AlterTableStmt *statement = (const AlterTableStmt *) node;
	const AlterTableCmd *command;
	Oid relid;

	if (!IsA(node, AlterTableStmt) || list_length(statement->cmds) != 1)
		return false;
	command = linitial(statement->cmds);
	if (command->subtype != AT_DropConstraint)
		return false;
	relid = RangeVarGetRelid(statement->relation, NoLock, true);
	if (!OidIsValid(relid) || !relation_is_internal(relid) ||
		!relation_ownercheck(relid, GetUserId()) ||
		!constraint_has_parent(relid, command->name))
		return false;

	ereport(
		NOTICE,
		errmsg("constraint \"%s\" is dropped only with its parent, skipping",
			   command->name));
	return true;
}

static void
align_owner(const Table *table)
{
	CommandCounterIncrement();
	aligning = true;
	PG_TRY();
	{
		relation_align_owner(table->relid);
	}
	PG_FINALLY();
	{
		aligning = false;
	}
	PG_END_TRY();
}

static void
around_utility(const Utility *utility)
{
	const Table *changing_owner = IsBinaryUpgrade ?
									  NULL :
									  check_statement(utility->node);

	if (skip_drop_of_inherited_key(utility->node))
		return;
	owner_index_prepare(utility->node, utility->sql);
	utility_run(utility);

	/* The old owner must not keep a way in through the partitions. */
	if (changing_owner != NULL && !aligning)
		align_owner(changing_owner);
}

void
ddl_guard_init(void)
{
	utility_wrap(around_utility);
}
