/* The SQL functions behind exports, and the snapshots that they hold. */
#include "postgres.h"

#include "utils/fmgrprotos.h"

#include "core/request/arguments.h"
#include "core/store/snapshot_guard.h"
#include "features/audit/calls.h"
#include "features/auth/policy/decision.h"
#include "features/transfer/export/export.h"
#include "features/transfer/job/functions.h"
#include "features/transfer/snapshot.h"

PG_FUNCTION_INFO_V1(dynamo_export);
PG_FUNCTION_INFO_V1(dynamo_release_snapshot);
PG_FUNCTION_INFO_V1(dynamo_guard_snapshots);

Datum
dynamo_export(PG_FUNCTION_ARGS)
{
	bool background = !PG_ARGISNULL(3) && PG_GETARG_BOOL(3);
	const Table *table;

	table = snapshot_open_table(required_name(fcinfo, 0));
	policy_check_denial("ExportTableToPointInTime",
						str_from_cstring(table->name));

	/* This comes first, because a rollback leaves the files. */
	audit_function("dynamo_export", table->name, NULL);
	return job_result(fcinfo, export_start(table, required_cstring(fcinfo, 1),
										   cstring_argument(fcinfo, 2), NULL,
										   background));
}

Datum
dynamo_release_snapshot(PG_FUNCTION_ARGS)
{
	held_snapshot_release(PG_GETARG_INT64(0));
	PG_RETURN_VOID();
}

Datum
dynamo_guard_snapshots(PG_FUNCTION_ARGS)
{
	LOCAL_FCINFO(no_arguments, 0);

	InitFunctionCallInfoData(*no_arguments, NULL, 0, InvalidOid, NULL, NULL);
	snapshot_guard_check(
		DatumGetObjectId(pg_event_trigger_table_rewrite_oid(no_arguments)));
	PG_RETURN_VOID();
}
