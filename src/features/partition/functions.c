/* The SQL functions behind splitting partitions. */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "core/request/arguments.h"
#include "core/store/table_open.h"
#include "core/util/exception.h"
#include "core/util/settings.h"
#include "features/partition/mirror.h"
#include "features/partition/request.h"

PG_FUNCTION_INFO_V1(dynamo_mirror);
PG_FUNCTION_INFO_V1(dynamo_split_table);

Datum
dynamo_mirror(PG_FUNCTION_ARGS)
{
	const TriggerData *change = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !change->tg_trigger->tgisinternal)
		elog(ERROR, "not called as an internal trigger");
	mirror_change(change);
	return PointerGetDatum(NULL);
}

static const SecondaryIndex *
index_to_split(const Table *table, Str name)
{
	const SecondaryIndex *index = index_require(table, name);

	if (index->kind == INDEX_LOCAL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a local index", index->name),
				errhint("A local index splits with its table."));
	return index;
}

static int
next_count(const Table *table, const SecondaryIndex *index)
{
	List *partitions = find_inheritance_children(split_parent(table, index),
												 NoLock);

	return (int) pg_nextpower2_32(list_length(partitions) + 1);
}

Datum
dynamo_split_table(PG_FUNCTION_ARGS)
{
	const SecondaryIndex *index = NULL;
	const Table *table;
	int count;

	PreventCommandIfReadOnly("dynamo_split_table()");
	table = table_open_to_change(required_name(fcinfo, 0), AccessShareLock);
	if (table->distributed)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot split the partitions of distributed table \"%s\"",
				   table->name),
			errhint("Add nodes and rebalance, or split its shards."));
	if (!PG_ARGISNULL(2))
		index = index_to_split(table, text_argument(fcinfo, 2)->text);

	count = PG_ARGISNULL(1) ? next_count(table, index) : PG_GETARG_INT32(1);
	if (count < 1 || pg_popcount32(count) != 1)
		validation_error("partitions must be a power of two");
	if (count > setting_max_partitions)
		exception_raise(EXC_LIMIT_EXCEEDED,
						"%d partitions are more than dynamo.max_partitions "
						"allows",
						count);
	split_request(table, index, count);
	PG_RETURN_INT32(count);
}
