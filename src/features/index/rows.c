/* The rows of a global index, and the items that they come from. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "core/item/binary.h"
#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/store/direct_partition.h"
#include "core/store/lookup.h"
#include "core/store/plan.h"
#include "core/table/consumer.h"
#include "core/table/keys.h"
#include "core/util/catch.h"
#include "features/index/rows.h"

#define AT_LOCATION "pk" SQL_OP("=") "$1 AND sk" SQL_OP("=") "$2"

typedef struct SuspectRow
{
	const Table *table;
	const Jsonb *entry;
	const Jsonb *key;
} SuspectRow;

const Jsonb *
index_fetch_item(Table *table, const Jsonb *stored_key)
{
	Key key = key_from_stored(table, stored_key);
	Arguments arguments = {0};
	const Jsonb *item = NULL;

	Assert(GetUserId() == table->owner);

	if (!table->distributed &&
		lookup_item(table, &key, GetActiveSnapshot(), &item))
		return item;
	argument_add(&arguments, key_column_type(key.partition->type), key.pk);
	if (key.sort != NULL)
		argument_add(&arguments, key_column_type(key.sort->type), key.sk);
	statement_run_in_snapshot(plan_get(table, (PlanId){PLAN_FETCH_AS_OWNER},
									   &arguments,
									   "SELECT item FROM %s WHERE %s",
									   table->relation,
									   key.sort ? AT_LOCATION :
												  "pk" SQL_OP("=") "$1"),
							  &arguments, collect_jsonb, &item);
	return item;
}

static Arguments
location_arguments(const Location *location)
{
	Arguments arguments = {0};

	argument_add(&arguments, BYTEAOID, bytes_to_datum(location->pk));
	argument_add(&arguments, BYTEAOID, bytes_to_datum(location->sk));
	return arguments;
}

const Jsonb *
index_fetch_row(Table *table, const SecondaryIndex *index,
				const Location *location)
{
	Arguments arguments = location_arguments(location);
	const Jsonb *entry = NULL;

	Assert(GetUserId() == table->owner);

	statement_run_in_snapshot(
		plan_get(table, (PlanId){PLAN_ENTRY_FETCH, index->number}, &arguments,
				 "SELECT item::jsonb FROM %s WHERE " AT_LOCATION,
				 index->relation),
		&arguments, collect_jsonb, &entry);
	return entry;
}

static void
put_entry(Table *table, const SecondaryIndex *index, const Location *location,
		  const Jsonb *entry)
{
	Arguments arguments = location_arguments(location);

	Assert(GetUserId() == table->owner);

	argument_add(&arguments, JSONBOID, PointerGetDatum(entry));
	statement_run_plan(
		plan_get(table, (PlanId){PLAN_ENTRY_PUT, index->number}, &arguments,
				 "INSERT INTO %s AS entry (pk, sk, item) "
				 "VALUES ($1, $2, $3) ON CONFLICT (pk, sk) "
				 "DO UPDATE SET item = $3 WHERE entry.item <> $3",
				 index->relation),
		&arguments, NULL, NULL);
}

void
index_put_row(Table *table, const SecondaryIndex *index,
			  const Location *location, const Jsonb *item)
{
	const Jsonb *entry = entry_project(index, item);

	consumers_note_derived_write(table, VARSIZE(entry));
	put_entry(table, index, location, entry);
}

/* A DELETE that named the parent would lock and open all its partitions. */
static bool
delete_row(Table *table, const SecondaryIndex *index, const Location *location)
{
	PartitionAccess access = {ACL_SELECT | ACL_DELETE, RowExclusiveLock};
	Arguments arguments = location_arguments(location);
	Oid parent = table->distributed ? InvalidOid : index_relid(table, index);
	PlanId id = {PLAN_ENTRY_DELETE, index->number};
	SPIPlanPtr plan;

	Assert(GetUserId() == table->owner);

	if (OidIsValid(parent))
		id.partition = direct_partition_find(parent, BYTEAOID,
											 arguments.values[0], access);
	if ((plan = plan_find(table, id)) == NULL)
		plan = plan_save(table, id,
						 psprintf("DELETE FROM %s WHERE " AT_LOCATION,
								  direct_partition_sql(id.partition,
													   index->relation)),
						 &arguments);
	return statement_run_plan(plan, &arguments, NULL, NULL) > 0;
}

/*
 * After a crash, the batch that inserted the row may still be only prepared on
 * its node.  DELETE passes over such a row, but INSERT waits for it.
 */
void
index_delete_row(Table *table, const SecondaryIndex *index,
				 const Location *location)
{
	if (delete_row(table, index, location) || !table->distributed)
		return;
	put_entry(table, index, location, stored_from_item(value_new(VALUE_M, 0)));
	(void) delete_row(table, index, location);
}

const Jsonb *
index_take_row(Table *table, const SecondaryIndex *index,
			   const Location *location)
{
	Arguments arguments = location_arguments(location);
	const Jsonb *entry = NULL;

	Assert(GetUserId() == table->owner);

	statement_run_plan(plan_get(table,
								(PlanId){PLAN_ENTRY_TAKE, index->number},
								&arguments,
								"DELETE FROM %s WHERE " AT_LOCATION
								" RETURNING item::jsonb",
								index->relation),
					   &arguments, collect_jsonb, &entry);
	return entry;
}

static void
parse_key(void *context)
{
	SuspectRow *row = context;
	const Value *entry = typed_parse_item(json_from_jsonb(row->entry));

	row->key = key_of_stored(row->table, stored_from_item(entry));
}

const Jsonb *
index_row_key(const Table *table, const Jsonb *entry)
{
	SuspectRow row = {table, entry};

	if (entry != NULL)
		(void) catch_refusal(parse_key, &row);
	return row.key;
}
