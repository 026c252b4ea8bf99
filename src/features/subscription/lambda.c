/*
 * Lambda's Invoke API, and what its replies mean.
 *
 * The three servers that have the API report a handler's failure differently:
 *
 * - Lambda answers 200, with the header X-Amz-Function-Error.
 *
 * - The emulator has the error in the body of a 200, or of a 502 if the
 *   handler's process ended.
 *
 * - sam local has it in the body of a 200, or sends no body at all.
 *
 * Only Lambda names the version that ran.  From the others we must judge the
 * body, or a failed batch would pass for delivered.
 */
#include "postgres.h"

#include "core/item/json_text.h"
#include "core/util/exception.h"
#include "core/util/role.h"
#include "features/remote/reply.h"
#include "features/subscription/lambda.h"

#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:$"
#define MAX_NAME_BYTES 256
#define MAX_QUOTED_BYTES 1000

/* Returns an empty string unless the name is a whole ARN. */
static Str
region_of(const char *name)
{
	Str rest = str_from_cstring(name);

	if (!str_is(str_split(&rest, ':'), "arn"))
		return STR("");
	(void) str_split(&rest, ':');
	(void) str_split(&rest, ':');
	return str_split(&rest, ':');
}

void
lambda_check(const BatchReceiver *receiver, Oid role)
{
	const char *name = receiver->lambda;
	const Remote *remote;
	RoleSwitch outer;
	Str region = region_of(name);

	if (*name == '\0' || *name == '.' || strlen(name) > MAX_NAME_BYTES ||
		name[strspn(name, NAME_CHARACTERS)] != '\0')
		validation_error("lambda must be a function's name or ARN, perhaps "
						 "with a version or an alias");
	if (receiver->server == NULL)
		validation_error("A lambda needs a server, which says where Lambda "
						 "is and has the credentials");
	outer = role_enter(role);
	remote = remote_open(receiver->server);
	role_leave(outer);
	if (region.len > 0 && !str_is(region, remote->region))
		validation_error("The function is in the region %.*s, but the "
						 "server's is %s",
						 STR_ARG(region), remote->region);
}

RemoteRequest *
lambda_request(const Remote *remote, const char *name, Str event)
{
	Remote *patient = remote_copy(remote);
	RemoteRequest *request = palloc(sizeof(RemoteRequest));

	patient->timeout_ms = 0;
	*request = (RemoteRequest){
		.remote = patient,
		.service = "lambda",
		.endpoint = remote->endpoint ? remote->endpoint :
									   remote_aws_endpoint(remote, "lambda"),
		.method = "POST",
		.path = psprintf(LAMBDA_ROUTE "%s/invocations", name),
		.headers = {{STR("content-type"), STR("application/json")}},
		.body = event,
		.max_reply_bytes = LAMBDA_MAX_REPLY_BYTES,
	};
	return request;
}

static bool
describes_error(const Json *body)
{
	return remote_text(body, "errorType").len > 0 ||
		   remote_text(body, "errorMessage").len > 0;
}

bool
lambda_has_error_header(const OutboundReply *reply)
{
	return outbound_header(reply, "X-Amz-Function-Error").data != NULL;
}

/* A result is JSON.  The emulator reports a timeout in plain text. */
bool
lambda_body_is_error(Str body)
{
	const Json *json = json_try_read(body);

	return body.len > 0 && (json == NULL || describes_error(json));
}

/* The excerpt is ASCII, since a reply may be in any encoding. */
DeliveryOutcome
lambda_handler_failure(const OutboundReply *reply)
{
	char *quoted = pnstrdup(reply->body.data,
							Min(reply->body.len, MAX_QUOTED_BYTES));

	for (char *c = quoted; *c != '\0'; c++)
	{
		if (*c < ' ' || *c > '~')
			*c = '?';
	}
	return outcome_failure(OUTCOME_REJECTED,
						   psprintf("the Lambda function failed: %s",
									*quoted ? quoted : "it gave no result"));
}

static bool
has_handler_failed(const OutboundReply *reply)
{
	if (reply->status == 502)
		return describes_error(json_try_read(reply->body));
	if (reply->status / 100 != 2)
		return false;
	if (lambda_has_error_header(reply))
		return true;
	return outbound_header(reply, "X-Amz-Executed-Version").data == NULL &&
		   (reply->body.len == 0 || lambda_body_is_error(reply->body));
}

/* A record may be to blame only for a size or for our timeout. */
static DeliveryOutcome
refusal(RemoteRequest *request, const OutboundReply *reply)
{
	const Json *body = json_try_read(reply->body);
	Str type = outbound_header(reply, "x-amzn-ErrorType");
	Str code = type.data ? str_split(&type, ':') : STR("");
	Str message = remote_refusal_message(body);
	bool blames_records = reply->status == 413 ||
						  (reply->was_sent &&
						   (reply->timed_out || reply->hopeless));

	if (remote_code_rejects_token(code))
		(void) remote_request_renew(request);
	return outcome_failure(blames_records ? OUTCOME_REJECTED :
											OUTCOME_UNREACHED,
						   psprintf("could not invoke the Lambda function on "
									"server \"%s\": %s",
									request->remote->server,
									remote_request_cause(request, reply, code,
														 message)));
}

DeliveryOutcome
lambda_outcome(RemoteRequest *request, const OutboundReply *reply,
			   const Batch *batch)
{
	if (has_handler_failed(reply))
		return lambda_handler_failure(reply);
	if (reply->status / 100 != 2)
		return refusal(request, reply);
	return outcome_of_reply(reply->body, batch);
}
