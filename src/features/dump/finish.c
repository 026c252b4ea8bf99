/*
 * Makes a table ready for use once it has a definition and a primary key.
 *
 * A dump adds the primary key after the items, and the key opens the table to
 * the API.  The same transaction builds the global indexes from those items.
 * So the indexes are exact whichever relations and rows the dump had, and
 * whenever it was taken.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/index_definition.h"
#include "core/util/lock.h"
#include "core/util/role.h"
#include "core/util/utility.h"
#include "features/dump/finish.h"
#include "features/index/build.h"
#include "features/index/relation.h"
#include "features/stream/control.h"

void
finish_lock(Oid relid)
{
	lock_acquire((LockId){LOCK_TABLE_NAME, relid}, ExclusiveLock);
	AcceptInvalidationMessages();
}

/*
 * A dump can lack the indexes' relations: pg_dump --table-and-children does
 * not know of them.
 */
static void
create_missing_indexes(const Table *table)
{
	const ListCell *cell;

	foreach(cell, table->queued_indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (OidIsValid(index_relid(table, index)))
			continue;
		index_relation_drop(index);
		index_relation_create(table, index, false);
	}
}

static void
end_backfills(const Table *table)
{
	Json *definition = definition_copy(table);
	const Json *indexes = json_get(definition, GLOBAL_INDEXES);

	for (int i = 0; indexes != NULL && i < indexes->count; i++)
		json_set(indexes->elements[i], "Backfilling", NULL);
	if (!json_equal(definition, table->definition))
		(void) catalog_row_update(table, definition);
}

void
finish_table(Oid relid)
{
	Table *table = catalog_find_relation(relid);

	Assert(lock_is_held((LockId){LOCK_TABLE_NAME, relid}, ExclusiveLock));
	if (table == NULL || table->distributed || !table_is_complete(table))
		return;

	/*
	 * Wait out the writers: until now, plain SQL could write without queueing
	 * index changes.
	 */
	LockRelationOid(relid, ShareRowExclusiveLock);
	(void) find_inheritance_children(relid, ShareRowExclusiveLock);
	table = catalog_find_relation(relid);

	if (table->streamed)
		control_prepare(table);
	if (table->queued_indexes == NIL)
		return;
	create_missing_indexes(table);
	index_build_all(table);
	end_backfills(table);
}

/*
 * Returns the index's table, or InvalidOid unless the index is a primary key.
 */
static Oid
table_of_primary_key(Oid index)
{
	HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));
	Form_pg_index form;
	Oid relid;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	form = (Form_pg_index) GETSTRUCT(tuple);
	relid = form->indisprimary ? form->indrelid : InvalidOid;
	ReleaseSysCache(tuple);
	return relid;
}

/*
 * Returns the relation whose primary key the statement may complete, or
 * InvalidOid.  A dump adds the key to the parent, and then attaches each
 * partition's index.
 */
static Oid
relation_getting_key(const AlterTableStmt *statement)
{
	const ListCell *cell;

	foreach(cell, statement->cmds)
	{
		const AlterTableCmd *command = lfirst(cell);

		if (command->subtype == AT_AttachPartition)
			return table_of_primary_key(
				RangeVarGetRelid(statement->relation, NoLock, true));
		if (command->subtype == AT_AddConstraint &&
			castNode(Constraint, command->def)->contype == CONSTR_PRIMARY)
			return RangeVarGetRelid(statement->relation, NoLock, true);
	}
	return InvalidOid;
}

static bool
may_be_a_table(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
		   get_rel_namespace(relid) == get_namespace_oid(TABLE_SCHEMA, true) &&
		   extension_is_installed();
}

static void
around_utility(const Utility *utility)
{
	Oid relid = IsA(utility->node, AlterTableStmt) ?
					relation_getting_key((AlterTableStmt *) utility->node) :
					InvalidOid;
	bool lacks_key = OidIsValid(relid) && may_be_a_table(relid) &&
					 !relation_has_primary_key(relid);

	utility_run(utility);
	if (!lacks_key)
		return;
	CommandCounterIncrement();
	if (!may_be_a_table(relid) || !relation_has_primary_key(relid))
		return;
	finish_lock(relid);
	finish_table(relid);
}

void
finish_init(void)
{
	utility_wrap(around_utility);
}
