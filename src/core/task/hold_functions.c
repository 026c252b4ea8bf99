/* The SQL functions for the hold on a restored server. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"

#include "core/task/hold.h"

PG_FUNCTION_INFO_V1(dynamo_is_held);
PG_FUNCTION_INFO_V1(dynamo_release_hold);
PG_FUNCTION_INFO_V1(dynamo_last_recovery_target);

Datum
dynamo_is_held(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(hold_is_on());
}

Datum
dynamo_release_hold(PG_FUNCTION_ARGS)
{
	hold_release();
	PG_RETURN_VOID();
}

/* For the update from version 1.0, which had no holds. */
Datum
dynamo_last_recovery_target(PG_FUNCTION_ARGS)
{
	const char *target = hold_last_target();

	if (target == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(target));
}
