/* The SQL functions behind the scheduler. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "core/task/crash.h"
#include "core/task/schedule.h"
#include "core/util/monotonic.h"

PG_FUNCTION_INFO_V1(dynamo_crashed_workers);
PG_FUNCTION_INFO_V1(dynamo_displaced_workers);
PG_FUNCTION_INFO_V1(dynamo_waiting_workers);
PG_FUNCTION_INFO_V1(dynamo_wake_upkeep);

static Datum
return_names(FunctionCallInfo fcinfo, const List *assignments)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	const ListCell *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach(cell, assignments)
	{
		Datum name = CStringGetTextDatum(assignment_name(lfirst_int(cell)));
		bool is_null = false;

		tuplestore_putvalues(result->setResult, result->setDesc, &name,
							 &is_null);
	}
	return (Datum) 0;
}

Datum
dynamo_crashed_workers(PG_FUNCTION_ARGS)
{
	return return_names(fcinfo, crash_assignments());
}

/* Lists this database's workers that are absent only because they gave way. */
Datum
dynamo_displaced_workers(PG_FUNCTION_ARGS)
{
	List *wakeups = schedule_wakeups();
	List *assignments = NIL;
	const ListCell *cell;

	foreach(cell, wakeups)
	{
		const Wakeup *wakeup = lfirst(cell);

		if (wakeup->database == MyDatabaseId && wakeup->is_displaced)
			assignments = lappend_int(assignments, wakeup->assignment);
	}
	return return_names(fcinfo, assignments);
}

/*
 * Lists this database's overdue workers, and the milliseconds that each
 * waited.
 */
Datum
dynamo_waiting_workers(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	List *wakeups = schedule_wakeups();
	int64 now = monotonic_now();
	const ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, wakeups)
	{
		const Wakeup *wakeup = lfirst(cell);
		Datum values[] = {CStringGetTextDatum(
							  assignment_name(wakeup->assignment)),
						  Int64GetDatum(now - wakeup->due)};
		bool nulls[lengthof(values)] = {0};

		if (wakeup->database == MyDatabaseId && wakeup->due <= now)
			tuplestore_putvalues(result->setResult, result->setDesc, values,
								 nulls);
	}
	return (Datum) 0;
}

/* A statement trigger, for rows that a restore loads behind our back. */
Datum
dynamo_wake_upkeep(PG_FUNCTION_ARGS)
{
	tasks_wake_all_at_commit();
	return PointerGetDatum(NULL);
}
