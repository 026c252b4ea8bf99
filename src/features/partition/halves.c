/*
 * The two tables that are to replace a partition.
 *
 * Until the swap they are hidden.  pg_dump skips their schema for its name,
 * nobody is granted its use, and logical decoding skips them because they are
 * marked as the new heaps of a table rewrite are.  That mark also exempts
 * their rows from row validation, which the rows have passed in the source.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "parser/parse_utilcmd.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "core/store/relation.h"
#include "core/table/names.h"
#include "core/util/compat.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/partition/halves.h"
#include "features/partition/mirror.h"

#define HIDDEN_SCHEMA "pg_dynamo_split"

HashBound
bound_of(Oid partition)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(partition));
	HashBound bound = {0};
	bool is_null;
	Datum stored;

	if (!HeapTupleIsValid(tuple))
		return bound;
	stored = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relpartbound,
							 &is_null);
	if (!is_null &&
		((Form_pg_class) GETSTRUCT(tuple))->relkind == RELKIND_RELATION)
	{
		const PartitionBoundSpec *spec = stringToNode(
			TextDatumGetCString(stored));

		bound = (HashBound){spec->modulus, spec->remainder};
	}
	ReleaseSysCache(tuple);
	return bound;
}

char *
half_name(const Split *split, int half)
{
	HashBound bound = half_bound(split->bound, half);

	return partition_name(split->table->name,
						  split->index ? split->index->suffix : "",
						  bound.modulus, bound.remainder);
}

Oid
half_relid(const Split *split, int half)
{
	return get_relname_relid(half_name(split, half),
							 get_namespace_oid(HIDDEN_SCHEMA, true));
}

/*
 * The install script cannot create the schema, since pg_upgrade could not
 * restore a name that starts with pg_.
 */
static void
create_schema(void)
{
	ObjectAddress extension = {ExtensionRelationId,
							   get_extension_oid("dynamo", false)};
	ObjectAddress schema = {NamespaceRelationId};

	if (OidIsValid(get_namespace_oid(HIDDEN_SCHEMA, true)))
		return;

	/* Passing isTemp only makes the schema ignore default privileges. */
	schema.objectId = NamespaceCreate(HIDDEN_SCHEMA, extension_owner(), true);
	recordDependencyOn(&schema, &extension, DEPENDENCY_AUTO);
	CommandCounterIncrement();
}

/* Sets relrewrite for the table and for its TOAST table. */
static void
mark_as_rewrite_of(Oid relid, Oid original)
{
	Relation classes = table_open(RelationRelationId, RowExclusiveLock);

	while (OidIsValid(relid))
	{
		HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
		Form_pg_class class;

		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "cache lookup failed for relation %u", relid);
		class = (Form_pg_class) GETSTRUCT(tuple);
		class->relrewrite = original;
		CatalogTupleUpdate(classes, &tuple->t_self, tuple);
		relid = class->reltoastrelid;
	}
	table_close(classes, RowExclusiveLock);
	CommandCounterIncrement();
}

/*
 * This can run as the extension's owner, since LIKE evaluates none of the
 * things that it includes here.
 */
static void
create_table(Oid source, const char *name)
{
	char *half = quote_qualified_identifier(HIDDEN_SCHEMA, name);
	RoleSwitch outer = role_enter(extension_owner());
	Arguments arguments = {0};
	List *sql = NIL;

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(source));
	argument_add_text(&arguments, half);
	statement_run(
		"SELECT format('CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS "
		"INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION) "
		"USING %I %s %s', $2, c.oid::regclass, amname, "
		"(SELECT 'WITH (' || string_agg(format('%s%I = %L', "
		"CASE o.relkind WHEN 't' THEN 'toast.' END, option_name, "
		"option_value), ', ') || ')' "
		"FROM pg_class o, pg_options_to_table(o.reloptions) "
		"WHERE o.oid IN (c.oid, c.reltoastrelid)), "
		"(SELECT format('TABLESPACE %I', spcname) FROM pg_tablespace "
		"WHERE oid = reltablespace)) "
		"FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE c.oid = $1",
		&arguments, collect_texts, &sql);
	statement_run(linitial(sql), NULL, NULL, NULL);
	relation_revoke_default_privileges(half);

	/*
	 * Otherwise pg_write_all_data could write rows that are never validated.
	 */
	statement_format("ALTER TABLE %s ENABLE ROW LEVEL SECURITY", half);
	role_leave(outer);
}

/*
 * An index whose name derives from the source's, as a TTL index's does, keeps
 * its suffix.
 */
static char *
index_name(Relation source, Relation index, const char *half)
{
	const char *name = RelationGetRelationName(index);
	const char *prefix = derived_name(RelationGetRelationName(source), "");

	if (index->rd_index->indisprimary)
		return derived_name(half, "pkey");
	if (strncmp(name, prefix, strlen(prefix)) == 0 &&
		strlen(name) - strlen(prefix) <= DERIVED_SUFFIX_MAX)
		return derived_name(half, name + strlen(prefix));
	return derived_name(half, psprintf("i%u", RelationGetRelid(index)));
}

static void
clone_index(Relation source, Oid original, Oid half)
{
	Relation index = index_open(original, AccessShareLock);
	IndexStmt *statement =
		generateClonedIndexStmt(NULL, index, mirror_column_map(source), NULL);

	statement->idxname = index_name(source, index, get_rel_name(half));
	index_close(index, NoLock);
	define_index_unchecked(half, statement);
	CommandCounterIncrement();
}

static void
create_half(const Split *split, Relation source, const List *indexes, int n)
{
	ObjectAddress whole = {RelationRelationId, split->source};
	ObjectAddress half = {RelationRelationId};
	const ListCell *cell;

	create_table(split->source, half_name(split, n));
	half.objectId = half_relid(split, n);
	recordDependencyOn(&half, &whole, DEPENDENCY_AUTO);
	ATExecChangeOwner(half.objectId, source->rd_rel->relowner, true,
					  AccessExclusiveLock);
	CommandCounterIncrement();
	mark_as_rewrite_of(half.objectId, split->source);
	foreach(cell, indexes)
		clone_index(source, lfirst_oid(cell), half.objectId);
}

List *
halves_create(const Split *split)
{
	Relation source = table_open(split->source, ShareUpdateExclusiveLock);
	List *all = RelationGetIndexList(source);
	List *indexes = NIL;
	ListCell *cell;

	Assert(GetUserId() == split->table->owner);

	foreach(cell, all)
	{
		if (get_index_isvalid(lfirst_oid(cell)))
			indexes = lappend_oid(indexes, lfirst_oid(cell));
	}
	create_schema();
	for (int n = 0; n < HALVES; n++)
		create_half(split, source, indexes, n);
	table_close(source, NoLock);
	return indexes;
}

void
halves_drop(const Split *split)
{
	for (int n = 0; n < HALVES; n++)
	{
		ObjectAddress half = {RelationRelationId, half_relid(split, n)};

		if (OidIsValid(half.objectId))
			performDeletion(&half, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
		CommandCounterIncrement();
	}
}

void
halves_drop_all(void)
{
	ObjectAddress schema = {NamespaceRelationId,
							get_namespace_oid(HIDDEN_SCHEMA, true)};

	if (OidIsValid(schema.objectId))
		performDeletion(&schema, DROP_CASCADE,
						PERFORM_DELETION_INTERNAL | PERFORM_DELETION_QUIETLY);
	CommandCounterIncrement();
}

void
half_publish(Oid half)
{
	Relation relation;

	deleteDependencyRecordsForClass(RelationRelationId, half,
									RelationRelationId, DEPENDENCY_AUTO);
	mark_as_rewrite_of(half, InvalidOid);
	relation = table_open(half, AccessExclusiveLock);
	AlterTableNamespaceInternal(relation, RelationGetNamespace(relation),
								get_namespace_oid(INTERNAL_SCHEMA, false),
								new_object_addresses());
	table_close(relation, NoLock);
	CommandCounterIncrement();
}
