/* The SQL functions through which dynamo_check() tests streams. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"

#include "core/util/catch.h"
#include "core/util/exception.h"
#include "features/stream/backlog.h"
#include "features/stream/slot.h"

PG_FUNCTION_INFO_V1(dynamo_stream_obstacle);
PG_FUNCTION_INFO_V1(dynamo_stream_backlog_is_full);

static void
check_server(void *unused)
{
	slot_check_server();
}

/* Returns why the server would refuse to enable a stream, or NULL. */
Datum
dynamo_stream_obstacle(PG_FUNCTION_ARGS)
{
	const ErrorData *error = catch_refusal(check_server, NULL);
	Exception exception;
	const char *message;

	if (error == NULL)
		PG_RETURN_NULL();
	if (!exception_from_error(error, &exception, &message))
		message = error->message;
	PG_RETURN_TEXT_P(cstring_to_text(message));
}

Datum
dynamo_stream_backlog_is_full(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(stream_backlog_is_full(PG_GETARG_OID(0)));
}
