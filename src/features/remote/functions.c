/* The validator of the foreign-data wrapper. */
#include "postgres.h"

#include "access/reloptions.h"
#include "fmgr.h"

#include "features/remote/options.h"
#include "features/remote/token_file.h"

PG_FUNCTION_INFO_V1(dynamo_check_remote_options);

Datum
dynamo_check_remote_options(PG_FUNCTION_ARGS)
{
	List *options = untransformRelOptions(PG_GETARG_DATUM(0));

	remote_check_options(options, PG_GETARG_OID(1));
	token_file_check_options(options);
	PG_RETURN_VOID();
}
