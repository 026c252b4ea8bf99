/*
 * Decides which of a dump's relations and rows a restore loads.
 *
 * It never loads what derives from the items: the entries of indexes, their
 * queue, and the journal.  A new table's indexes are built by finish.c, and an
 * existing table's follow from the rows that are written to it.
 *
 * Nor does it load the items of a table that it failed to create because one
 * exists.  They would be mixed with that table's own.  The jobs of a parallel
 * restore share no session, so each such partition has a label from the
 * script's CREATE TABLE until its ALTER INDEX, which follows the rows.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/seclabel.h"
#include "nodes/makefuncs.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "base/role.h"
#include "base/utility.h"
#include "catalog/label.h"
#include "catalog/names.h"
#include "dump/load.h"
#include "dump/parts.h"
#include "storage/restore.h"

#define KEPT_LABEL "kept by a restore"

static planner_hook_type next_planner;

/* What this session's script has done so far. */
static bool created_extension;
static bool created_table;

static bool
is_derived(const RangeVar *name)
{
	if (part_suffix(name) != NULL)
		return !part_holds_items(name);
	return name_is_in_schema(name, INTERNAL_SCHEMA) &&
		   (strcmp(name->relname, "index_queue") == 0 ||
			strcmp(name->relname, "queued_indexes") == 0);
}

bool
load_accepts_label(const char *label)
{
	return strcmp(label, KEPT_LABEL) == 0;
}

static void
set_kept(Oid partition, bool kept)
{
	ObjectAddress address;

	ObjectAddressSet(address, RelationRelationId, partition);
	SetSecurityLabel(&address, LABEL_PROVIDER, kept ? KEPT_LABEL : NULL);
}

static bool
is_kept(Oid partition)
{
	ObjectAddress address;

	ObjectAddressSet(address, RelationRelationId, partition);
	return GetSecurityLabel(&address, LABEL_PROVIDER) != NULL;
}

/* The table, if the name stands for it or a part, and it is ready for use. */
static const Table *
existing_table(const RangeVar *name)
{
	Table *table = table_named_by(name);

	return table != NULL && table_is_complete(table) ? table : NULL;
}

/* The table, if the relation is one whose rows the script must not change. */
static const Table *
kept_table(const RangeVar *name)
{
	const Table *table = existing_table(name);
	Oid relid = table ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
	ListCell *cell;

	if (!OidIsValid(relid))
		return NULL;
	if (relid != table->relid)
		return is_kept(relid) ? table : NULL;
	foreach(cell, find_inheritance_children(relid, NoLock))
	{
		if (is_kept(lfirst_oid(cell)))
			return table;
	}
	return NULL;
}

static NORETURN void
refuse_existing(const Table *table)
{
	ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
			errmsg("DynamoDB table \"%s\" already exists, and keeps its items",
				   table->name),
			errhint("To replace it, restore with --clean, or delete it "
					"first."));
}

/* Returns whether to skip the statement. */
static bool
check_create(const RangeVar *name)
{
	const Table *table = existing_table(name);
	Oid partition;

	created_table |= name_is_in_schema(name, TABLE_SCHEMA);
	if (table == NULL)
		return false;
	partition = part_holds_items(name) ? owned_relation(name) : InvalidOid;
	if (!OidIsValid(partition))
		refuse_existing(table);

	/* An error would undo the label.  The table's own CREATE has had one. */
	set_kept(partition, true);
	return true;
}

static void
forget_kept(const RangeVar *index_name)
{
	Oid index = part_suffix(index_name) ? owned_relation(index_name) :
										  InvalidOid;
	Oid partition = OidIsValid(index) ? IndexGetRelation(index, true) :
										InvalidOid;

	if (OidIsValid(partition) && get_rel_relispartition(partition))
		set_kept(partition, false);
}

static void
check_attachment(const RangeVar *parent, const RangeVar *partition)
{
	if (part_holds_items(partition) &&
		name_is_in_schema(parent, TABLE_SCHEMA) &&
		!OidIsValid(RangeVarGetRelid(parent, NoLock, true)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the dump has partitions of DynamoDB table \"%s\", but "
					   "not the table",
					   parent->relname),
				restore_errhint_whole(parent->relname,
									  part_prefix(partition->relname)));
}

/*
 * Without labels, the definition comes with the extension's rows, which
 * another job or a later restore may yet load.  A script that has created the
 * table but not the extension has loaded all that it has.
 */
static void
check_key(const RangeVar *name, const Constraint *key)
{
	Oid relid;

	if (key->contype != CONSTR_PRIMARY || key->conname == NULL ||
		strchr(key->conname, '#') == NULL ||
		!name_is_in_schema(name, TABLE_SCHEMA) || table_named_by(name) != NULL)
		return;
	relid = RangeVarGetRelid(name, NoLock, true);
	if (!OidIsValid(relid) ||
		(find_inheritance_children(relid, NoLock) != NIL &&
		 (created_extension || !created_table)))
		return;
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the dump lacks the definition of DynamoDB table \"%s\"",
				   name->relname),
			errdetail("It was made by dynamo 1.0, or with "
					  "--no-security-labels."),
			restore_errhint_whole(name->relname, part_prefix(key->conname)));
}

/* Returns whether to skip the statement. */
static bool
check_alter(const AlterTableStmt *statement)
{
	const RangeVar *name = statement->relation;
	const AlterTableCmd *command = list_length(statement->cmds) == 1 ?
									   linitial(statement->cmds) :
									   NULL;

	if (command == NULL)
		return false;
	if (command->subtype == AT_AddConstraint)
		check_key(name, castNode(Constraint, command->def));
	else if (command->subtype == AT_AttachPartition &&
			 statement->objtype == OBJECT_INDEX)
		forget_kept(castNode(PartitionCmd, command->def)->name);
	else if (command->subtype == AT_AttachPartition)
		check_attachment(name, castNode(PartitionCmd, command->def)->name);

	/* The catalog's triggers take in a dump, whatever --disable-triggers says.
	 */
	return (command->subtype == AT_DisableTrigAll ||
			command->subtype == AT_EnableTrigAll) &&
		   name_is_in_schema(name, INTERNAL_SCHEMA) &&
		   strchr(name->relname, '#') == NULL &&
		   OidIsValid(owned_relation(name));
}

/* A parallel restore truncates each relation before it loads it. */
static bool
check_truncate(const TruncateStmt *statement)
{
	const RangeVar *name = linitial(statement->relations);
	const Table *kept = kept_table(name);

	if (kept != NULL)
		refuse_existing(kept);
	return list_length(statement->relations) == 1 && is_derived(name) &&
		   OidIsValid(owned_relation(name));
}

static bool
skips(const Node *node)
{
	switch (nodeTag(node))
	{
		case T_CreateExtensionStmt:
			created_extension |=
				strcmp(((CreateExtensionStmt *) node)->extname, "dynamo") == 0;
			return false;
		case T_CreateStmt:
			return check_create(((const CreateStmt *) node)->relation);
		case T_AlterTableStmt:
			return check_alter((const AlterTableStmt *) node);
		case T_TruncateStmt:
			return check_truncate((const TruncateStmt *) node);
		default:
			return false;
	}
}

/* The statement may belong to a saved plan, and so is left as it was. */
static void
copy_no_rows(const Utility *utility, CopyStmt *statement)
{
	Node *where = statement->whereClause;
	A_Const *never = makeNode(A_Const);

	never->val.boolval = (Boolean){T_Boolean, false};
	never->location = -1;
	statement->whereClause = (Node *) never;
	PG_TRY();
	{
		utility_run(utility);
	}
	PG_FINALLY();
	{
		statement->whereClause = where;
	}
	PG_END_TRY();
}

/* If COPY failed before it read the rows, psql would take them for SQL. */
static void
copy_from(const Utility *utility, CopyStmt *statement)
{
	const Table *kept = kept_table(statement->relation);

	if (kept != NULL || is_derived(statement->relation))
		copy_no_rows(utility, statement);
	else
		utility_run(utility);
	if (kept != NULL)
		refuse_existing(kept);
}

static void
around_utility(const Utility *utility)
{
	bool restoring = utility->top_level && restore_is_running();
	Node *node = utility->node;

	if (restoring && IsA(node, CopyStmt) && ((CopyStmt *) node)->is_from)
		copy_from(utility, (CopyStmt *) node);
	else if (!restoring || !skips(node))
		utility_run(utility);
}

/* pg_dump --inserts gives the rows in this form. */
static void
check_insert(Query *query)
{
	Oid relid = rt_fetch(query->resultRelation, query->rtable)->relid;
	RangeVar *name = makeRangeVar(get_namespace_name(get_rel_namespace(relid)),
								  get_rel_name(relid), -1);
	const Table *kept = kept_table(name);

	if (kept != NULL)
		refuse_existing(kept);
	if (is_derived(name))
		query->jointree->quals = makeBoolConst(false, false);
}

static PlannedStmt *
plan_query(Query *query, const char *sql, int options,
		   ParamListInfo parameters)
{
	if (query->commandType == CMD_INSERT && restore_is_running())
		check_insert(query);
	return next_planner(query, sql, options, parameters);
}

void
load_init(void)
{
	utility_wrap(around_utility);
	next_planner = planner_hook ? planner_hook : standard_planner;
	planner_hook = plan_query;
}
