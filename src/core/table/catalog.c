/* The rows of dynamo_internal.tables. */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "core/durability/durability.h"
#include "core/table/catalog.h"
#include "core/table/distribution.h"
#include "core/table/label.h"
#include "core/table/names.h"
#include "core/util/format.h"
#include "core/util/lock.h"
#include "core/util/role.h"
#include "core/util/statement.h"

enum
{
	COLUMN_NAME = 1,
	COLUMN_RELATION,
	COLUMN_DEFINITION
};

/*
 * A DROP TABLE at REPEATABLE READ may not see the catalog row that it should
 * delete.  This condition tells such leftover rows from real ones.
 */
#define RELATION_EXISTS \
	"EXISTS (SELECT FROM pg_class c WHERE c.relname = t.relation " \
	"AND c.relnamespace = 'dynamo'::regnamespace)"

static Datum
column(Relation catalog, HeapTuple tuple, int number)
{
	bool is_null;

	return heap_getattr(tuple, number, RelationGetDescr(catalog), &is_null);
}

bool
catalog_row_read(const char *relation, CatalogRow *row)
{
	Oid schema = get_namespace_oid(INTERNAL_SCHEMA, true);
	Oid relid = get_relname_relid("tables", schema);
	Relation catalog;
	ScanKeyData key;
	NameData wanted;
	SysScanDesc scan;
	HeapTuple tuple;

	if (!OidIsValid(relid) || !extension_is_installed())
		return false;

	format_require();
	catalog = table_open(relid, AccessShareLock);
	namestrcpy(&wanted, relation);
	ScanKeyInit(&key, COLUMN_RELATION, BTEqualStrategyNumber, F_NAMEEQ,
				NameGetDatum(&wanted));
	scan = systable_beginscan(catalog,
							  get_relname_relid("tables_relation_key", schema),
							  true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (tuple != NULL)
	{
		row->name = TextDatumGetCString(column(catalog, tuple, COLUMN_NAME));
		row->definition = DatumGetJsonbPCopy(
			column(catalog, tuple, COLUMN_DEFINITION));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return tuple != NULL;
}

bool
catalog_row_insert(const char *name, const Json *definition)
{
	Arguments arguments = {0};
	CatalogRow row;

	/*
	 * Lock the name, because a catalog that logical decoding reads cannot use
	 * ON CONFLICT.
	 */
	lock_acquire(lock_id(LOCK_TABLE_NAME, str_from_cstring(name), 0),
				 ExclusiveLock);
	AcceptInvalidationMessages();

	argument_add_text(&arguments, name);
	statement_run_internal("DELETE FROM dynamo_internal.tables t "
						   "WHERE name = $1 AND NOT " RELATION_EXISTS,
						   &arguments, NULL, NULL);
	CommandCounterIncrement();
	durability_note_write_of_all();
	if (catalog_row_read(relation_name(name), &row))
		return false;

	argument_add_text(&arguments, relation_name(name));
	argument_add(&arguments, JSONBOID,
				 PointerGetDatum(json_to_jsonb(definition)));
	statement_run_internal("INSERT INTO dynamo_internal.tables "
						   "VALUES ($1, $2, $3)",
						   &arguments, NULL, NULL);
	return true;
}

Table *
catalog_row_update(const Table *table, const Json *definition)
{
	Arguments arguments = {0};
	Table *changed;

	argument_add_text(&arguments, table->name);
	argument_add(&arguments, JSONBOID,
				 PointerGetDatum(json_to_jsonb(definition)));
	if (statement_run_internal("UPDATE dynamo_internal.tables "
							   "SET definition = $2 WHERE name = $1",
							   &arguments, NULL, NULL) == 0)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("table \"%s\" is newer than the transaction's snapshot",
					   table->name));
	durability_note_write_of_all();
	CacheInvalidateRelcacheByRelid(table->relid);
	CommandCounterIncrement();
	changed = catalog_find_relation(table->relid);
	label_write(changed);
	distribution_table_changed(table, changed);
	return changed;
}

bool
catalog_index_id_is_taken(int64 id)
{
	Arguments arguments = {0};

	argument_add(&arguments, INT8OID, Int64GetDatum(id));
	return statement_run_internal("SELECT FROM dynamo_internal.queued_indexes "
								  "WHERE id = $1",
								  &arguments, NULL, NULL) > 0;
}

/* A restore can set the sequence back, below the ids of newer tables. */
int64
catalog_next_index_id(void)
{
	int64 id = 0;

	do
		statement_run_internal("SELECT nextval('dynamo_internal.index_ids')",
							   NULL, collect_int64, &id);
	while (catalog_index_id_is_taken(id));
	return id;
}

void
catalog_reserve_index_id(int64 id)
{
	Arguments arguments = {0};

	argument_add(&arguments, INT8OID, Int64GetDatum(id));
	statement_run_internal("SELECT setval('dynamo_internal.index_ids', $1) "
						   "FROM dynamo_internal.index_ids "
						   "WHERE $1 >= last_value + is_called::int",
						   &arguments, NULL, NULL);
}

List *
catalog_row_names(const char *after, int limit)
{
	Arguments arguments = {0};
	List *names = NIL;

	argument_add_text(&arguments, after);
	argument_add(&arguments, INT4OID, Int32GetDatum(limit));
	statement_run_internal("SELECT name FROM dynamo_internal.tables t "
						   "WHERE name > $1 AND " RELATION_EXISTS
						   " ORDER BY name LIMIT $2",
						   &arguments, collect_texts, &names);
	return names;
}
