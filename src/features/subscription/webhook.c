/* The request to a subscriber's URL, and what its reply means. */
#include "postgres.h"

#include "core/util/exception.h"
#include "features/subscription/lambda.h"
#include "features/subscription/webhook.h"

#define TOKEN_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" \
	"!#$%&'*+-.^_`|~"

/* These describe the message or the connection, which are ours to choose. */
static const char *const reserved_headers[] = {
	"Connection",
	"Content-Encoding",
	"Content-Length",
	"Content-Type",
	"Expect",
	"Host",
	"TE",
	"Transfer-Encoding",
	"Upgrade",
};

void
webhook_check_role(Oid role)
{
	Arguments arguments = {0};

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(role));
	if (statement_run_internal("SELECT WHERE "
							   "has_foreign_data_wrapper_privilege($1, "
							   "'dynamo', 'USAGE')",
							   &arguments, NULL, NULL) == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to send stream records to a URL"),
				errhint("That needs USAGE on the foreign-data wrapper "
						"dynamo."));
}

static bool
is_header_value(const Json *value)
{
	if (value->kind != JSON_STRING || str_trim(value->text).len == 0)
		return false;
	for (int i = 0; i < value->text.len; i++)
	{
		if (value->text.data[i] < ' ' || value->text.data[i] > '~')
			return false;
	}
	return true;
}

/* A bad name is not quoted, since it may be a secret in the wrong place. */
static void
check_header(const char *name, const Json *value)
{
	if (*name == '\0' || name[strspn(name, TOKEN_CHARACTERS)] != '\0')
		validation_error("A header's name may have only letters, digits and "
						 "the marks that HTTP allows");
	for (int i = 0; i < (int) lengthof(reserved_headers); i++)
	{
		if (pg_strcasecmp(name, reserved_headers[i]) == 0)
			validation_error("The header %s cannot be set", name);
	}
	if (!is_header_value(value))
		validation_error("The header %s must be a string of printable ASCII, "
						 "and not empty",
						 exception_excerpt(str_from_cstring(name)));
}

const char *
webhook_headers_from_json(const Json *headers)
{
	StringInfoData lines;

	if (headers->kind != JSON_OBJECT)
		validation_error("headers must be an object of names and values");
	initStringInfo(&lines);
	for (int i = 0; i < headers->count; i++)
	{
		const char *name = str_to_cstring(headers->members[i].name);
		const Json *value = headers->members[i].value;

		check_header(name, value);
		appendStringInfo(&lines, "%s: %.*s\n", name, STR_ARG(value->text));
	}
	return lines.len > 0 ? lines.data : NULL;
}

Outbound *
webhook_post(const Subscription *subscription, Str event)
{
	const BatchReceiver *receiver = &subscription->receiver;
	List *headers = list_make1("Content-Type: application/json");
	Str lines = str_from_cstring(receiver->headers ? receiver->headers : "");

	webhook_check_role(subscription->role);
	if (*receiver->url == '\0' || (receiver->headers && lines.len == 0))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("its URL and headers were lost, since only a "
					   "superuser's dump has them: give them to "
					   "dynamo_alter_subscription"));
	while (lines.len > 0)
		headers = lappend(headers, str_to_cstring(str_split(&lines, '\n')));
	return outbound_start(&(OutboundRequest){
		.method = "POST",
		.url = receiver->url,
		.headers = headers,
		.body = event,
		.max_reply_bytes = LAMBDA_MAX_REPLY_BYTES,
	});
}

/* Does the path end in /2015-03-31/functions/NAME/invocations? */
static bool
is_lambda_route(const char *url)
{
	const char *route = strstr(pnstrdup(url, strcspn(url, "?#")),
							   LAMBDA_ROUTE);
	Str rest;

	if (route == NULL)
		return false;
	rest = str_from_cstring(route + strlen(LAMBDA_ROUTE));
	return str_split(&rest, '/').len > 0 &&
		   str_is(str_split(&rest, '/'), "invocations") && rest.len == 0;
}

/*
 * Any webhook may answer what it likes, so a body is taken for Lambda's error
 * only on Lambda's route.  429 and 503 say that the receiver takes no records
 * at all for now.
 */
DeliveryOutcome
webhook_outcome(const char *url, const OutboundReply *reply,
				const Batch *batch)
{
	bool is_unavailable = reply->status == 429 || reply->status == 503;

	if (reply->status == 0)
		return outcome_failure(reply->was_sent ? OUTCOME_REJECTED :
												 OUTCOME_UNREACHED,
							   reply->failure);
	if (reply->status / 100 != 2)
		return outcome_failure(is_unavailable ? OUTCOME_UNREACHED :
												OUTCOME_REJECTED,
							   psprintf("the URL answered with status %d",
										reply->status));
	if (lambda_has_error_header(reply) ||
		(is_lambda_route(url) && lambda_body_is_error(reply->body)))
		return lambda_handler_failure(reply);
	return outcome_of_reply(reply->body, batch);
}
