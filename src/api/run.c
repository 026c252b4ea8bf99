/* Runs an operation: validates its request, authorizes it and meters it. */
#include "postgres.h"

#include "utils/inval.h"

#include "api/authorize.h"
#include "api/run.h"
#include "core/util/catch.h"
#include "core/util/format.h"
#include "features/audit/calls.h"
#include "features/capacity/tally.h"
#include "features/capacity/usage.h"

typedef struct OperationCall
{
	const Operation *operation;
	const Json *request;
	Json *reply;
} OperationCall;

Json *
operation_attempt(const Operation *operation, const Json *request)
{
	operation_validate(operation, request);
	if (operation->consistency == CONSISTENCY_STRONG)
		consistency_require_leader(operation->name);
	else
		consistency_check_read(request);

	/* A change of policy applies even in the middle of a transaction. */
	AcceptInvalidationMessages();
	format_require();
	return authorize_and_run(operation, request);
}

static void
attempt(void *context)
{
	OperationCall *call = context;

	call->reply = operation_attempt(call->operation, call->request);
}

/* Returns the operation's error, or else NULL, having set the reply. */
static ErrorData *
run_in(RequestContext *context, OperationCall *call)
{
	Usage usage = {0};
	RequestContext *outer;
	ErrorData *volatile error = NULL;

	usage_begin(&usage, context, call->operation->name);
	outer = request_switch_to(context);
	PG_TRY();
	{
		error = catch_error(attempt, call);
	}
	PG_FINALLY();
	{
		(void) request_switch_to(outer);
	}
	PG_END_TRY();
	usage_end(&usage, error ? exception_for_sqlstate(error->sqlerrcode) :
							  NO_EXCEPTION);

	/* A trigger's request may have found items that our caller may not see. */
	if (error != NULL && exception_is_inner(error))
		error->detail = NULL;
	return error;
}

Json *
operation_run_in_series(const Operation *operation, const Json *request,
						struct PageSeries *series)
{
	OperationCall call = {operation, request};
	RequestContext context = request_context_new();
	AuditCall audited = audit_call_begin();
	ErrorData *error;

	context.series = series;
	error = run_in(&context, &call);
	audited.denied_parts = context.denied_parts;
	audit_call_end(&audited, operation, request, error);
	if (error == NULL)
		return call.reply;
	if (request_is_running())
		exception_mark_inner(error);
	ReThrowError(error);
}

Json *
operation_run_as_part(const Operation *operation, const Json *request)
{
	OperationCall call = {operation, request};
	RequestContext context = request_context_new();
	ErrorData *error;

	context.is_lenient = request_current()->is_lenient;
	error = run_in(&context, &call);
	if (error != NULL)
		ReThrowError(error);
	return call.reply;
}

Json *
operation_run(const Operation *operation, const Json *request)
{
	return operation_run_in_series(operation, request, NULL);
}
