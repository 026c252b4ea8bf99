/* The SQL functions for secondary indexes. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "core/item/binary.h"
#include "core/item/stored.h"
#include "core/request/arguments.h"
#include "core/store/table_open.h"
#include "core/table/index_entry.h"
#include "core/util/exception.h"
#include "core/util/monotonic.h"
#include "features/index/check.h"
#include "features/index/queue.h"
#include "features/index/wait.h"

typedef struct QueueStatus
{
	int64 queued;
	TimestampTz oldest;
	bool is_backfilling;
	int64 backfilled;
} QueueStatus;

PG_FUNCTION_INFO_V1(dynamo_local_sort_key);
PG_FUNCTION_INFO_V1(dynamo_clear_queue);
PG_FUNCTION_INFO_V1(dynamo_queue_status);
PG_FUNCTION_INFO_V1(dynamo_wait_for_indexes);
PG_FUNCTION_INFO_V1(dynamo_check_index);

/*
 * Returns NULL unless the item has the attribute, as a string, number or
 * binary value.
 */
static const Value *
scalar_attribute(const Jsonb *item, Str name)
{
	const Value *value = stored_decode(stored_attribute(item, name));

	return value && type_is_scalar(value->type) ? value : NULL;
}

/* A local index is as old as its table, so no item has an unusable key. */
Datum
dynamo_local_sort_key(PG_FUNCTION_ARGS)
{
	const Jsonb *item = PG_GETARG_JSONB_P(0);
	const Value *index_sort = scalar_attribute(item,
											   bytes_argument(fcinfo, 1));
	const Value *table_sort = scalar_attribute(item,
											   bytes_argument(fcinfo, 2));

	if (index_sort == NULL || table_sort == NULL)
		PG_RETURN_NULL();
	return bytes_to_datum(location_local_sort(index_sort, table_sort));
}

/*
 * SQL code calls this because a DELETE on the queue would be refused in a
 * database that publishes all its tables.
 */
Datum
dynamo_clear_queue(PG_FUNCTION_ARGS)
{
	queue_clear(PG_GETARG_INT64(0), false);
	PG_RETURN_VOID();
}

static bool
add_to_status(QueueEntry *change, void *context)
{
	QueueStatus *status = context;

	if (queue_entry_is_backfill(change))
	{
		status->is_backfilling = true;
		status->backfilled += change->amount;
	}
	else
	{
		status->queued++;
		status->oldest = Min(status->oldest, change->queued_at);
	}
	return true;
}

/* Anyone may call this.  It tells no more than pg_stat_all_tables does. */
Datum
dynamo_queue_status(PG_FUNCTION_ARGS)
{
	QueueStatus status = {.oldest = DT_NOEND};
	TupleDesc columns;

	queue_skim(PG_GETARG_INT64(0), SKIM_UNAPPLIED, GetActiveSnapshot(),
			   add_to_status, &status);
	(void) get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(
		heap_form_tuple(columns,
						(Datum[]){Int64GetDatum(status.queued),
								  TimestampTzGetDatum(status.oldest),
								  Int64GetDatum(status.backfilled)},
						(bool[]){false, status.queued == 0,
								 !status.is_backfilling}));
}

Datum
dynamo_wait_for_indexes(PG_FUNCTION_ARGS)
{
	Table *table = table_open_to_describe(required_name(fcinfo, 0));
	int64 deadline = NEVER;

	if (!PG_ARGISNULL(1))
	{
		double seconds = DatumGetFloat8(
			DirectFunctionCall2(interval_part, CStringGetTextDatum("epoch"),
								PG_GETARG_DATUM(1)));

		deadline = monotonic_now() +
				   (int64) (1000 * Max(0, Min(seconds, PG_INT32_MAX)));
	}

	/*
	 * DDL that waited behind this lock would block the index task, and so this
	 * wait, for ever.
	 */
	UnlockRelationOid(table->relid, AccessShareLock);
	PG_RETURN_BOOL(index_wait(table, deadline));
}

static const SecondaryIndex *
index_to_check(const Table *table, Str name)
{
	const SecondaryIndex *index = index_require(table, name);

	if (index->kind == INDEX_LOCAL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a local index", index->name),
				errhint("A local index is a btree. Check it with amcheck, and "
						"repair it with REINDEX."));
	if (index->backfilling)
		exception_raise(EXC_RESOURCE_IN_USE, "Index %s is being backfilled",
						index->name);
	return index;
}

Datum
dynamo_check_index(PG_FUNCTION_ARGS)
{
	Table *table = table_open_to_change(required_name(fcinfo, 0),
										AccessShareLock);
	const SecondaryIndex *index = index_to_check(table,
												 required_name(fcinfo, 1));
	bool repair = !PG_ARGISNULL(2) && PG_GETARG_BOOL(2);
	IndexReport report;
	TupleDesc columns;

	if (repair)
		PreventCommandIfReadOnly("dynamo_check_index() with repair");
	report = index_check(table, index, repair);
	(void) get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(
		heap_form_tuple(columns,
						(Datum[]){Int64GetDatum(report.entries),
								  Int64GetDatum(report.missing),
								  Int64GetDatum(report.different),
								  Int64GetDatum(report.extra)},
						(bool[4]){0}));
}
