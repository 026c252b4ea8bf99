/* Shows dynamo_check() the workers that the launcher has yet to start. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "core/task/demand.h"
#include "core/task/runner.h"
#include "core/util/monotonic.h"

PG_FUNCTION_INFO_V1(dynamo_waiting_workers);

/* This database's, each with the milliseconds since it was due. */
Datum
dynamo_waiting_workers(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	List *demands = demand_unserved();
	int64 now = monotonic_now();
	const ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, demands)
	{
		const Demand *demand = lfirst(cell);
		BackgroundWorker worker = runner_describe(MyDatabaseId, demand->kind);
		Datum values[] = {CStringGetTextDatum(worker.bgw_type),
						  Int64GetDatum(now - demand->due)};
		bool nulls[lengthof(values)] = {0};

		if (demand->database == MyDatabaseId && demand->due <= now)
			tuplestore_putvalues(result->setResult, result->setDesc, values,
								 nulls);
	}
	return (Datum) 0;
}
