/* The SQL function that gives up a destination's unsent changes. */
#include "postgres.h"

#include "miscadmin.h"
#include "tcop/utility.h"

#include "core/request/arguments.h"
#include "core/task/schedule.h"
#include "core/util/exception.h"
#include "features/audit/calls.h"
#include "features/kinesis/destination.h"
#include "features/kinesis/feature.h"

PG_FUNCTION_INFO_V1(dynamo_discard_kinesis_backlog);

Datum
dynamo_discard_kinesis_backlog(PG_FUNCTION_ARGS)
{
	const char *table_name = required_cstring(fcinfo, 0);
	int64 records;

	PreventCommandIfReadOnly("dynamo_discard_kinesis_backlog()");
	records = destinations_discard(table_name);
	if (records < 0)
		exception_raise(EXC_RESOURCE_NOT_FOUND,
						"You have no Kinesis destination of table %s that is "
						"disabled, or whose table is deleted",
						exception_excerpt(str_from_cstring(table_name)));
	task_wake_at_commit(&kinesis_task);
	audit_function("dynamo_discard_kinesis_backlog", table_name, NULL);
	PG_RETURN_INT64(records);
}
