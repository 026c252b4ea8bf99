/* The SQL functions that move a live table here from another DynamoDB. */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"

#include "core/request/arguments.h"
#include "features/audit/calls.h"
#include "features/transfer/job/functions.h"
#include "features/transfer/migration/comparison.h"
#include "features/transfer/migration/migration.h"
#include "features/transfer/migration/reverse.h"

PG_FUNCTION_INFO_V1(dynamo_migrate);
PG_FUNCTION_INFO_V1(dynamo_cut_over);
PG_FUNCTION_INFO_V1(dynamo_abandon_migration);
PG_FUNCTION_INFO_V1(dynamo_guard_running_migration);
PG_FUNCTION_INFO_V1(dynamo_compare);
PG_FUNCTION_INFO_V1(dynamo_reverse_changes);

/* dynamo_compare() has all of these arguments but the last. */
static Json *
options_of(FunctionCallInfo fcinfo)
{
	static const Argument arguments[] = {
		{"table_name", ARG_TEXT},	 {"server", ARG_TEXT},
		{"source_table", ARG_TEXT},	 {"segments", ARG_INT},
		{"max_read_units", ARG_INT}, {"follow", ARG_BOOL},
	};

	return call_from_arguments(fcinfo, arguments, lengthof(arguments)).request;
}

Datum
dynamo_migrate(PG_FUNCTION_ARGS)
{
	audit_function("dynamo_migrate", cstring_argument(fcinfo, 0), NULL);
	return job_result(fcinfo, migration_start(options_of(fcinfo)));
}

Datum
dynamo_cut_over(PG_FUNCTION_ARGS)
{
	migration_cut_over(DatumGetInt64(required_argument(fcinfo, 0)),
					   DatumGetInt32(required_argument(fcinfo, 1)));
	PG_RETURN_VOID();
}

Datum
dynamo_abandon_migration(PG_FUNCTION_ARGS)
{
	migration_abandon(required_name(fcinfo, 0));
	PG_RETURN_VOID();
}

/* Only the update from 1.0 calls this. */
Datum
dynamo_guard_running_migration(PG_FUNCTION_ARGS)
{
	migration_guard_running(required_name(fcinfo, 0),
							required_name(fcinfo, 1));
	PG_RETURN_VOID();
}

static void
return_difference(const Jsonb *key, const Jsonb *source_item,
				  const Jsonb *local_item, void *context)
{
	const char *one_sided = source_item ? "missing" : "extra";
	Datum values[] = {PointerGetDatum(key),
					  CStringGetTextDatum(
						  source_item && local_item ? "changed" : one_sided),
					  PointerGetDatum(source_item),
					  PointerGetDatum(local_item)};
	bool nulls[] = {false, false, source_item == NULL, local_item == NULL};

	result_add_row(context, values, nulls);
}

Datum
dynamo_compare(PG_FUNCTION_ARGS)
{
	int64 items;

	InitMaterializedSRF(fcinfo, 0);
	items = comparison_run(options_of(fcinfo), return_difference, fcinfo);
	ereport(NOTICE,
			errmsg("items compared from the source: " INT64_FORMAT, items));
	return (Datum) 0;
}

static void
return_request(const char *operation, const char *request, void *context)
{
	Datum values[] = {CStringGetTextDatum(operation),
					  CStringGetTextDatum(request)};
	bool nulls[lengthof(values)] = {false};

	result_add_row(context, values, nulls);
}

Datum
dynamo_reverse_changes(PG_FUNCTION_ARGS)
{
	int64 job_id = DatumGetInt64(required_argument(fcinfo, 0));

	InitMaterializedSRF(fcinfo, 0);
	migration_reverse(job_id, return_request, fcinfo);
	return (Datum) 0;
}
