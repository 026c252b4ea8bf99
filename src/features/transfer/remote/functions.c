/* The validator of the foreign-data wrapper. */
#include "postgres.h"

#include "access/reloptions.h"
#include "fmgr.h"

#include "features/transfer/remote/remote.h"

PG_FUNCTION_INFO_V1(dynamo_check_remote_options);

Datum
dynamo_check_remote_options(PG_FUNCTION_ARGS)
{
	remote_check_options(untransformRelOptions(PG_GETARG_DATUM(0)),
						 PG_GETARG_OID(1));
	PG_RETURN_VOID();
}
