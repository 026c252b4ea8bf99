/* What every row must satisfy, however it is written. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "parser/parse_relation.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/store/absence.h"
#include "core/store/change.h"
#include "core/store/layout.h"
#include "core/store/validate_row.h"
#include "core/table/keys.h"
#include "core/util/exception.h"
#include "core/util/format.h"

/* The trusted item is a copy, since an error may free the original. */
static Jsonb *trusted;

static const Datum *expected_items;
static int expected_count;

static MemoryContext row_memory;

void
validate_trust_item(const Jsonb *item)
{
	validate_forget_item();
	trusted = memcpy(MemoryContextAlloc(TopMemoryContext, VARSIZE(item)), item,
					 VARSIZE(item));
}

void
validate_forget_item(void)
{
	if (trusted != NULL)
		pfree(trusted);
	trusted = NULL;
}

void
validate_trust_items(const Datum *items, int count)
{
	expected_items = items;
	expected_count = count;
}

static bool
is_trusted(const Jsonb *item)
{
	if (expected_count > 0 &&
		stored_equal(item, DatumGetJsonbP(expected_items[0])))
	{
		validate_trust_items(expected_items + 1, expected_count - 1);
		return true;
	}
	return trusted != NULL && stored_equal(item, trusted);
}

static Datum
column_value(Relation partition, TupleTableSlot *row, int column, Oid type)
{
	bool is_null = true;
	Datum value = 0;

	if (column != InvalidAttrNumber && attnumTypeId(partition, column) == type)
		value = slot_getattr(row, column, &is_null);
	if (is_null)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("table \"%s\" is not laid out to hold items",
					   RelationGetRelationName(partition)),
				errhint("Create tables with dynamo_create_table()."));
	return value;
}

static void
replace_item(TupleTableSlot *row, int column, const Jsonb *item)
{
	Datum value = PointerGetDatum(item);
	bool is_null = false;
	HeapTuple tuple = heap_modify_tuple_by_cols(ExecCopySlotHeapTuple(row),
												row->tts_tupleDescriptor, 1,
												&column, &value, &is_null);

	ExecForceStoreHeapTuple(tuple, row, false);
	ExecMaterializeSlot(row);
}

static const Jsonb *
canonical_item(const Jsonb *given)
{
	const Value *item;
	const Jsonb *canonical;

	if (is_trusted(given))
		return given;

	item = typed_parse_item(json_from_jsonb(given));
	item_check_size(item);
	canonical = stored_from_item(item);
	return stored_equal(given, canonical) ? given : canonical;
}

static void
check_key_column(Relation partition, TupleTableSlot *row, int column,
				 const KeyAttribute *attribute, Datum expected)
{
	Datum actual = column_value(partition, row, column,
								key_column_type(attribute->type));

	if (!key_datum_equal(attribute->type, actual, expected))
		ereport(ERROR,
				errexception(EXC_VALIDATION,
							 "Column %s disagrees with the item's key "
							 "attribute %.*s",
							 NameStr(*attnumAttName(partition, column)),
							 STR_ARG(attribute->name)),
				errhint("For a partition key of over 512 bytes, pk holds "
						"dynamo_stored_key() of the key."));
}

static void
check_row(Relation partition, TupleTableSlot *row)
{
	Layout layout = layout_of(partition);
	const Jsonb *given = DatumGetJsonbP(
		column_value(partition, row, layout.item, JSONBOID));
	const Jsonb *item = canonical_item(given);
	Table *table = table_being_written(partition);

	if (table != NULL)
	{
		Key key = key_from_stored(table, item);

		consumers_prepare(table);
		check_key_column(partition, row, layout.pk, &table->key.attributes[0],
						 key.pk);
		if (key.sort != NULL)
			check_key_column(partition, row, layout.sk,
							 &table->key.attributes[1], key.sk);
		absence_before_write(table, &key);
	}
	if (item != given)
		replace_item(row, layout.item, item);
}

void
validate_row(Relation partition, TupleTableSlot *row)
{
	MemoryContext outer;

	format_require();

	/* ALTER TABLE is copying rows that have been here before. */
	if (OidIsValid(partition->rd_rel->relrewrite))
		return;

	if (row_memory == NULL)
		row_memory = AllocSetContextCreate(TopMemoryContext, "dynamo row",
										   ALLOCSET_DEFAULT_SIZES);
	MemoryContextReset(row_memory); /* after a refused row */
	outer = MemoryContextSwitchTo(row_memory);
	check_row(partition, row);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(row_memory);
}

void
validate_deletion(Relation partition)
{
	Layout layout = layout_of(partition);
	Table *table;

	/* A shard has no Table, and looking for one would read the catalog. */
	format_require();
	table = OidIsValid(layout.journal) ? NULL : layout_table(layout);
	if (table != NULL)
		consumers_prepare(table);
}
