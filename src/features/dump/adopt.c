/*
 * Takes a table's definition from a dump.
 *
 * The definition comes in the relation's security label, straight after CREATE
 * TABLE.  A dump of a whole database also has the rows of
 * dynamo_internal.tables.  They add the tags, and stand in for the labels
 * where a dump has none.  Each row is checked alone, and none replaces the
 * definition of a table that has one.
 *
 * Background tasks act on a definition with more than its owner's rights, so
 * only a superuser may supply one.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/seclabel.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "core/store/restore.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/distribution.h"
#include "core/table/index_definition.h"
#include "core/table/label.h"
#include "core/table/names.h"
#include "core/table/wellformed.h"
#include "core/util/catch.h"
#include "core/util/format.h"
#include "core/util/role.h"
#include "core/util/utility.h"
#include "features/auth/policy/resource_policy.h"
#include "features/dump/adopt.h"
#include "features/dump/finish.h"
#include "features/dump/replace.h"
#include "features/index/relation.h"

typedef struct DumpedRow
{
	const char *name;
	const Jsonb *definition;
} DumpedRow;

static Oid
column_type(Oid relid, const char *column)
{
	return get_atttype(relid, get_attnum(relid, column));
}

static bool
fits_relation(Oid relid, const char *name, const Json *definition)
{
	KeySchema key = definition_key_schema(definition, definition);

	return get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
		   get_rel_namespace(relid) == get_namespace_oid(TABLE_SCHEMA, true) &&
		   strcmp(get_rel_name(relid), relation_name(name)) == 0 &&
		   column_type(relid, "item") == JSONBOID &&
		   column_type(relid, "pk") ==
			   key_column_type(key.attributes[0].type) &&
		   (key.count == 1 || column_type(relid, "sk") ==
								  key_column_type(key.attributes[1].type));
}

/*
 * Reserves an index's id.  If another table of this database has that id, the
 * index gets a new one, and its relation keeps the name that the dump gives
 * it.
 */
static void
claim_index_id(Json *definition, Json *holder, const char *member)
{
	int64 id = json_get_integer(holder, member, 0);
	int64 name_id = index_name_id(definition, id);

	catalog_reserve_index_id(Max(id, name_id));
	if (!catalog_index_id_is_taken(id))
		return;
	id = catalog_next_index_id();
	json_set_integer(holder, member, id);
	json_set_integer(json_ensure(definition, INDEX_NAME_IDS, JSON_OBJECT),
					 psprintf(INT64_FORMAT, id), name_id);
}

/*
 * All the ids are reserved first, so that no new id collides with that of a
 * later index.
 */
static void
claim_index_ids(Json *definition)
{
	const Json *indexes = json_get(definition, GLOBAL_INDEXES);
	int64 collections = json_get_integer(definition, "CollectionsId", 0);
	int count = indexes ? indexes->count : 0;

	catalog_reserve_index_id(collections);
	for (int i = 0; i < count; i++)
		catalog_reserve_index_id(
			json_get_integer(indexes->elements[i], "Id", 0));

	if (collections != 0)
		claim_index_id(definition, definition, "CollectionsId");
	for (int i = 0; i < count; i++)
		claim_index_id(definition, indexes->elements[i], "Id");
}

static void
adopt(Oid relid, const char *name, Json *definition)
{
	const Table *table;
	const ListCell *cell;

	wellformed_require(name, definition);
	if (!fits_relation(relid, name, definition))
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("relation \"%s\" does not fit the definition of "
					   "DynamoDB table \"%s\"",
					   get_rel_name(relid), name));

	claim_index_ids(definition);
	replace_inherit(name, definition);
	resource_policies_adopt(name, definition);
	if (!catalog_row_insert(name, definition))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("DynamoDB table \"%s\" already exists", name));
	CommandCounterIncrement();

	table = catalog_find_relation(relid);
	label_write(table);
	foreach(cell, table->queued_indexes)
		index_relation_register(table, lfirst(cell));
	finish_table(relid);
}

/*
 * Adds the dump's tags, unless the table has tags of its own.  A table whose
 * tags were all removed still has the member "Tags", and so gets none.
 */
static void
add_tags(const Table *table, const Json *dumped)
{
	Json *tags = json_get(dumped, "Tags");
	Json *definition;

	if (tags == NULL || !json_member_is(dumped, "TableId", table_id(table)))
		return;
	LockRelationOid(table->relid, ShareUpdateExclusiveLock);
	table = catalog_find_relation(table->relid);
	if (table == NULL || (json_get(table->definition, "Tags") != NULL &&
						  !replace_give_up_tags(table)))
		return;
	definition = definition_copy(table);
	json_set(definition, "Tags", tags);
	json_set(definition, TAGS_LEFT_OUT, NULL);
	(void) catalog_row_update(table, definition);
}

static void
adopt_row(void *context)
{
	const DumpedRow *row = context;
	Oid relid = get_relname_relid(relation_name(row->name),
								  get_namespace_oid(TABLE_SCHEMA, false));
	Json *definition = json_from_jsonb(row->definition);
	const Table *table;

	/* The dump left out the table, but could not leave out its row. */
	if (!OidIsValid(relid))
		return;

	wellformed_require(row->name, definition);
	finish_lock(relid);
	table = catalog_find_relation(relid);
	if (table == NULL)
		adopt(relid, row->name, definition);
	else
		add_tags(table, definition);
}

void
adopt_catalog_row(const char *name, const Jsonb *definition)
{
	DumpedRow row = {name, definition};
	const ErrorData *error;

	format_require();
	error = catch_refusal(adopt_row, &row);
	if (error != NULL)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("could not restore the catalog's row for DynamoDB "
					   "table \"%s\"",
					   name),
				errdetail_internal("%s", error->message));
}

static void
check_label(const ObjectAddress *object, const char *label)
{
	Json *definition;
	char *name;

	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be superuser to restore the definition of a "
					   "DynamoDB table"));

	/* pg_upgrade brings the catalog's files along. */
	if (IsBinaryUpgrade)
		return;
	if (object->classId != RelationRelationId || object->objectSubId != 0 ||
		label == NULL || !extension_is_installed())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("dynamo's labels can only be restored, to the tables "
					   "that had them"));

	definition = label_parse(label, &name);
	finish_lock(object->objectId);
	adopt(object->objectId, name, definition);
}

/*
 * Does the table already have the definition in this label?  A restore that
 * reorders the dump may have loaded the catalog's row first.
 */
static bool
is_known_label(const SecLabelStmt *statement)
{
	const Table *table;
	char *name;
	Oid relid;

	if (statement->objtype != OBJECT_TABLE || statement->label == NULL ||
		!superuser())
		return false;
	relid = RangeVarGetRelid(makeRangeVarFromNameList(
								 castNode(List, statement->object)),
							 NoLock, false);
	finish_lock(relid);
	table = catalog_find_relation(relid);
	return table != NULL &&
		   json_member_is(label_parse(statement->label, &name), "TableId",
						  table_id(table));
}

/*
 * Should this SECURITY LABEL be skipped?  Citus repeats a table's label on its
 * shards and on the other nodes, which need none.  Citus does so as the owner,
 * so storing that label would let an owner forge a definition.
 */
static bool
skips(const Utility *utility)
{
	const SecLabelStmt *statement = (const SecLabelStmt *) utility->node;

	if (!IsA(utility->node, SecLabelStmt) || statement->provider == NULL ||
		strcmp(statement->provider, LABEL_PROVIDER) != 0 || IsBinaryUpgrade)
		return false;
	if (utility->top_level && restore_is_running())
		return is_known_label(statement);
	return distribution->is_installed();
}

static void
around_utility(const Utility *utility)
{
	if (!skips(utility))
		utility_run(utility);
}

void
adopt_init(void)
{
	utility_wrap(around_utility);
	register_label_provider(LABEL_PROVIDER, check_label);
}
