/*
 * Finds a row in its partition's primary key, without SQL.
 *
 * Starting and ending the executor costs as much as the lookup itself.  A read
 * fires no trigger, so where no policy applies and the user may select the
 * whole table, the executor would add nothing.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/store/direct_partition.h"
#include "core/store/layout.h"
#include "core/store/lookup.h"
#include "core/store/row_hint.h"
#include "core/util/compat.h"

static void
match_column(ScanKey entry, int column, const Value *value, Datum datum)
{
	static const RegProcedure equals[] = {
		[VALUE_S] = F_TEXTEQ,
		[VALUE_N] = F_NUMERIC_EQ,
		[VALUE_B] = F_BYTEAEQ,
	};

	ScanKeyInit(entry, (AttrNumber) column, BTEqualStrategyNumber,
				equals[value->type], datum);
}

SysScanDesc
lookup_begin(Relation partition, const Key *key, Snapshot snapshot)
{
	Layout layout = layout_of(partition);
	ScanKeyData columns[2];

	match_column(&columns[0], layout.pk, key->partition, key->pk);
	if (key->sort != NULL)
		match_column(&columns[1], layout.sk, key->sort, key->sk);
	return systable_beginscan(partition, relation_primary_key(partition), true,
							  snapshot, key->sort ? 2 : 1, columns);
}

static bool
column_equals(TupleTableSlot *row, int column, const Value *value, Datum datum)
{
	bool is_null;
	Datum found = slot_getattr(row, column, &is_null);

	return !is_null && key_datum_equal(value->type, found, datum);
}

static bool
row_has_key(Relation partition, TupleTableSlot *row, const Key *key)
{
	Layout layout = layout_of(partition);

	return column_equals(row, layout.pk, key->partition, key->pk) &&
		   (key->sort == NULL ||
			column_equals(row, layout.sk, key->sort, key->sk));
}

static bool
search_primary_key(Relation partition, const Key *key, Snapshot snapshot,
				   TupleTableSlot *row, ItemPointer root)
{
	Relation index = index_open(relation_primary_key(partition),
								AccessShareLock);
	int count = key->sort ? 2 : 1;
	IndexScanDesc scan = index_scan_begin(partition, index, snapshot, count);
	ScanKeyData columns[2];
	const ItemPointerData *entry;
	bool found = false;

	match_column(&columns[0], 1, key->partition, key->pk);
	if (key->sort != NULL)
		match_column(&columns[1], 2, key->sort, key->sk);
	index_rescan(scan, columns, count, NULL, 0);
	while (!found &&
		   (entry = index_getnext_tid(scan, ForwardScanDirection)) != NULL)
	{
		*root = *entry;
		found = index_fetch_heap(scan, row);
	}
	index_endscan(scan);
	index_close(index, AccessShareLock);
	return found;
}

bool
lookup_row(Relation partition, const Key *key, Snapshot snapshot,
		   TupleTableSlot *row)
{
	RowHint hint = row_hint_for(partition, key);
	ItemPointerData root;

	/* Under SERIALIZABLE, reading another key's row would leave its mark. */
	if (!IsolationIsSerializable() &&
		row_hint_follow(hint, partition, snapshot, row) &&
		row_has_key(partition, row, key))
		return true;
	if (!search_primary_key(partition, key, snapshot, row, &root))
		return false;
	row_hint_set(hint, &root, row);
	return true;
}

const Jsonb *
lookup_copy_item(Relation partition, TupleTableSlot *row)
{
	bool is_null;

	return DatumGetJsonbPCopy(
		slot_getattr(row, layout_of(partition).item, &is_null));
}

static const Jsonb *
read_item(Relation partition, const Key *key, Snapshot snapshot)
{
	TupleTableSlot *row = table_slot_create(partition, NULL);
	const Jsonb *item = NULL;

	if (snapshot == InvalidSnapshot)
	{
		CommandCounterIncrement();
		snapshot = GetTransactionSnapshot();
	}
	PushActiveSnapshot(snapshot);
	if (lookup_row(partition, key, GetActiveSnapshot(), row))
		item = lookup_copy_item(partition, row);
	PopActiveSnapshot();
	ExecDropSingleTupleTableSlot(row);
	return item;
}

bool
lookup_item(const Table *table, const Key *key, Snapshot snapshot,
			const Jsonb **item)
{
	Relation relation =
		direct_partition_open(table->relid,
							  key_column_type(key->partition->type), key->pk,
							  ACCESS_READ);
	bool has_key;

	if (relation == NULL)
		return false;
	has_key = OidIsValid(relation_primary_key(relation));
	if (has_key)
		*item = read_item(relation, key, snapshot);
	table_close(relation, NoLock);
	return has_key;
}
