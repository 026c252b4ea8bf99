/*
 * Finds a row in its partition's primary key, without SQL.
 *
 * Starting and ending the executor costs as much as the lookup itself.  A read
 * fires no trigger, so where no policy applies and the user may select the
 * whole table, the executor would add nothing.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/store/direct_partition.h"
#include "core/store/layout.h"
#include "core/store/lookup.h"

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

static const Jsonb *
read_item(Relation partition, const Key *key, Snapshot snapshot)
{
	const Jsonb *item = NULL;
	SysScanDesc scan;
	HeapTuple row;
	bool is_null;

	if (snapshot == InvalidSnapshot)
	{
		CommandCounterIncrement();
		snapshot = GetTransactionSnapshot();
	}
	PushActiveSnapshot(snapshot);
	scan = lookup_begin(partition, key, GetActiveSnapshot());
	row = systable_getnext(scan);
	if (row != NULL)
		item = DatumGetJsonbPCopy(heap_getattr(row, layout_of(partition).item,
											   RelationGetDescr(partition),
											   &is_null));
	systable_endscan(scan);
	PopActiveSnapshot();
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
