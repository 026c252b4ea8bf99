/* The SQL functions behind global tables. */
#include "postgres.h"

#include "commands/trigger.h"
#include "utils/rel.h"

#include "core/request/arguments.h"
#include "core/task/round.h"
#include "features/audit/calls.h"
#include "features/region/feature.h"
#include "features/region/link_setup.h"
#include "features/region/message.h"

PG_FUNCTION_INFO_V1(dynamo_add_region);
PG_FUNCTION_INFO_V1(dynamo_remove_region);
PG_FUNCTION_INFO_V1(dynamo_is_replicating);
PG_FUNCTION_INFO_V1(dynamo_land_message);

Datum
dynamo_add_region(PG_FUNCTION_ARGS)
{
	const char *region = required_cstring(fcinfo, 0);

	link_add(region, required_cstring(fcinfo, 1));
	audit_function("dynamo_add_region", NULL, "region", region, NULL);
	PG_RETURN_VOID();
}

Datum
dynamo_remove_region(PG_FUNCTION_ARGS)
{
	const char *region = required_cstring(fcinfo, 0);

	link_remove(region);
	audit_function("dynamo_remove_region", NULL, "region", region, NULL);
	PG_RETURN_VOID();
}

Datum
dynamo_is_replicating(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(task_is_running(&region_task));
}

/* A row trigger on the outbox, which only a subscription fires. */
Datum
dynamo_land_message(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "not called as a trigger");
	inbox_land(trigger->tg_trigtuple, RelationGetDescr(trigger->tg_relation));
	return PointerGetDatum(NULL);
}
