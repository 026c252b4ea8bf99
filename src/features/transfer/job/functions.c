/* The SQL functions that watch and control jobs. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "core/request/arguments.h"
#include "features/transfer/job/functions.h"
#include "features/transfer/job/progress.h"

PG_FUNCTION_INFO_V1(dynamo_cancel_job);
PG_FUNCTION_INFO_V1(dynamo_resume_job);
PG_FUNCTION_INFO_V1(dynamo_wait_for_job);
PG_FUNCTION_INFO_V1(dynamo_jobs_at_work);

Datum
job_result(FunctionCallInfo fcinfo, const Job *job)
{
	Datum values[] = {Int64GetDatum(job->id), CStringGetTextDatum(job->status),
					  Int64GetDatum(job->progress.items),
					  Int64GetDatum(job->progress.skipped),
					  JsonbPGetDatum(json_to_jsonb(job->details))};
	bool nulls[lengthof(values)] = {job->id == 0};
	TupleDesc columns;

	if (job->progress.skipped > 0)
		ereport(WARNING,
				errmsg_plural(INT64_FORMAT " bad item was skipped",
							  INT64_FORMAT " bad items were skipped",
							  job->progress.skipped, job->progress.skipped),
				errhint("The view dynamo_skipped_items lists them."));
	if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}

Datum
dynamo_cancel_job(PG_FUNCTION_ARGS)
{
	job_cancel(DatumGetInt64(required_argument(fcinfo, 0)));
	PG_RETURN_VOID();
}

Datum
dynamo_resume_job(PG_FUNCTION_ARGS)
{
	job_resume(DatumGetInt64(required_argument(fcinfo, 0)));
	PG_RETURN_VOID();
}

Datum
dynamo_wait_for_job(PG_FUNCTION_ARGS)
{
	return job_result(fcinfo,
					  job_wait(DatumGetInt64(required_argument(fcinfo, 0))));
}

Datum
dynamo_jobs_at_work(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, job_progress_list())
	{
		const RunningJob *running = lfirst(cell);
		Datum values[] = {Int64GetDatum(running->id),
						  Int32GetDatum(running->pid),
						  CStringGetTextDatum(running->kind->name),
						  CStringGetTextDatum(running->table_name),
						  ObjectIdGetDatum(running->role),
						  TimestampTzGetDatum(running->started_at),
						  Int64GetDatum(running->progress.items),
						  Int64GetDatum(running->progress.skipped),
						  Int64GetDatum(running->progress.bytes),
						  Int64GetDatum(running->progress.total_bytes)};
		bool nulls[lengthof(values)] = {running->id == 0};

		if (has_privs_of_role(GetUserId(), running->role) ||
			has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS))
			result_add_row(fcinfo, values, nulls);
	}
	return (Datum) 0;
}
