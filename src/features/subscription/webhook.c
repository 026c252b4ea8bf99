/*
 * The request to a subscriber's URL, and what its reply means.
 *
 * Lambda answers 200 even when the handler fails.  The service then adds a
 * header, but its runtime emulator only puts the error in the body.  Any other
 * webhook may answer what it likes, so a body is judged only on Lambda's
 * route.
 */
#include "postgres.h"

#include "core/item/json_text.h"
#include "features/subscription/feature.h"
#include "features/subscription/webhook.h"

#define MAX_REPLY_BYTES (6 * 1024 * 1024)
#define MAX_QUOTED_BYTES 300

Outbound *
webhook_post(const Subscription *subscription, const Json *event)
{
	StringInfo body = makeStringInfo();

	subscription_check_url(subscription->role);
	json_write(body, event);
	return outbound_start(&(OutboundRequest){
		.method = "POST",
		.url = subscription->url,
		.headers = list_make1("Content-Type: application/json"),
		.body = {body->data, body->len},
		.max_reply_bytes = MAX_REPLY_BYTES,
		.timeout_ms = setting_subscription_timeout,
	});
}

/* Does the path end in /2015-03-31/functions/NAME/invocations? */
static bool
is_lambda_route(const char *url)
{
	const char *prefix = "/2015-03-31/functions/";
	const char *route = strstr(pnstrdup(url, strcspn(url, "?#")), prefix);
	Str rest;

	if (route == NULL)
		return false;
	rest = str_from_cstring(route + strlen(prefix));
	return str_split(&rest, '/').len > 0 &&
		   str_is(str_split(&rest, '/'), "invocations") && rest.len == 0;
}

/*
 * Returns an ASCII excerpt, since a reply's bytes need not be valid in the
 * database's encoding.
 */
static char *
printable(Str text)
{
	char *quoted = pnstrdup(text.data, Min(text.len, MAX_QUOTED_BYTES));

	for (char *c = quoted; *c != '\0'; c++)
	{
		if (*c < ' ' || *c > '~')
			*c = '?';
	}
	return quoted;
}

static bool
has_text(const Json *object, const char *name)
{
	const Json *member = json_get(object, name);

	return member != NULL && member->kind == JSON_STRING &&
		   member->text.len > 0;
}

/*
 * A handler's result is JSON.  The emulator reports a timeout in plain text.
 */
static bool
is_lambda_error(Str text)
{
	const Json *body;

	if (text.len == 0)
		return false;
	if ((body = json_try_read(text)) == NULL)
		return true;
	return body->kind == JSON_OBJECT &&
		   (has_text(body, "errorType") || has_text(body, "errorMessage"));
}

void
webhook_check_reply(const char *url, const OutboundReply *reply)
{
	if (reply->status == 0)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg_internal("%s", reply->failure));
	if (reply->status / 100 != 2)
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg("the URL answered with status %d", reply->status));
	if (outbound_header(reply, "X-Amz-Function-Error").data != NULL ||
		(is_lambda_route(url) && is_lambda_error(reply->body)))
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg("the Lambda function failed: %s",
					   printable(reply->body)));
}
