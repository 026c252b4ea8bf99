/* STS's AssumeRole and AssumeRoleWithWebIdentity, as a client. */
#include "postgres.h"

#include <curl/curl.h>

#include "core/item/moment.h"
#include "core/util/monotonic.h"
#include "core/util/wall_clock.h"
#include "features/remote/options.h"
#include "features/remote/sts.h"
#include "features/remote/token_file.h"
#include "features/remote/xml.h"

#define MAX_REPLY_BYTES (128 * 1024)
#define DEFAULT_DURATION_SECONDS 3600
#define SHORTEST_LIFETIME_MS 1000

/*
 * STS gives these the status 400, though another attempt may succeed.  The
 * first is about a token file, which may be about to be rotated.
 */
static const char *const transient_codes[] = {"ExpiredTokenException",
											  "IDPCommunicationError",
											  "RequestLimitExceeded",
											  "Throttling",
											  "ThrottlingException",
											  NULL};

AssumeRoleCall
assume_role_begin(const Remote *remote)
{
	RemoteRequest request = {
		.remote = remote,
		.service = "sts",
		.endpoint = remote->sts_endpoint ? remote->sts_endpoint :
										   remote_aws_endpoint(remote, "sts"),
		.method = "POST",
		.path = "/",
		.headers = {{STR("content-type"),
					 STR("application/x-www-form-urlencoded; charset=utf-8")}},
		.max_reply_bytes = MAX_REPLY_BYTES,
		.action = psprintf("assume role \"%s\"", remote->role->arn),
		.credentials = remote->mapping_key,
	};

	return (AssumeRoleCall){.request = request};
}

static void
add_parameter(StringInfo form, const char *name, const char *value)
{
	if (value == NULL)
		return;
	appendStringInfo(form, "&%s=", name);
	signature_encode(form, str_from_cstring(value), false);
}

static Str
form_for(const RemoteRole *role, const char *token)
{
	StringInfoData form;

	initStringInfo(&form);
	appendStringInfo(&form, "Action=%s&Version=2011-06-15",
					 token ? "AssumeRoleWithWebIdentity" : "AssumeRole");
	add_parameter(&form, "RoleArn", role->arn);
	add_parameter(&form, "RoleSessionName", role->session_name);
	add_parameter(&form, "ExternalId", role->external_id);
	add_parameter(&form, "WebIdentityToken", token);
	if (role->duration_seconds > 0)
		appendStringInfo(&form, "&DurationSeconds=%d", role->duration_seconds);
	return (Str){form.data, form.len};
}

/* Returns NULL if the element is absent, or unfit for a header. */
static const char *
credential(Str xml, const char *name)
{
	Str value = xml_element(xml, name);

	return is_credential_text(value) ? value.data : NULL;
}

/*
 * Measures the lifetime by STS's own clock, if the reply has a date.  If it
 * has none, and our clock says that the credentials are stale already, then
 * our clock is wrong.  A lifetime that proves too long costs one repeated
 * request.
 */
static int64
lifetime_ms(const RemoteRole *role, const OutboundReply *reply)
{
	int64 asked = (role->duration_seconds > 0 ? role->duration_seconds :
												DEFAULT_DURATION_SECONDS) *
				  INT64CONST(1000);
	Str date = outbound_header(reply, "Date");
	time_t sent = date.len > 0 ? curl_getdate(str_to_cstring(date), NULL) : -1;
	TimestampTz expiration;
	int64 lifetime;

	if (!moment_from_iso(xml_element(reply->body, "Expiration"), &expiration))
		return asked;

	/* The date is rounded down, so take the end of its second. */
	lifetime = wall_clock_at(expiration) -
			   (sent >= 0 ? (sent + 1) * INT64CONST(1000) : wall_clock());
	if (sent < 0 && lifetime <= 0)
		return asked;
	return Min(Max(lifetime, SHORTEST_LIFETIME_MS), asked);
}

static bool
fail(AssumeRoleCall *call, const char *failure, bool hopeless)
{
	call->reply = (OutboundReply){.failure = failure, .hopeless = hopeless};
	return false;
}

static bool
read_reply(AssumeRoleCall *call)
{
	Str xml = call->reply.body;

	if (call->reply.status != 200)
	{
		call->code = xml_element(xml, "Code");
		call->message = xml_element(xml, "Message");
		if (remote_is_one_of(call->code, transient_codes))
			call->reply.status = 429;
		return false;
	}
	call->credentials = (RemoteCredentials){credential(xml, "AccessKeyId"),
											credential(xml, "SecretAccessKey"),
											credential(xml, "SessionToken")};
	if (call->credentials.access_key_id == NULL ||
		call->credentials.secret_access_key == NULL ||
		call->credentials.session_token == NULL)
		return fail(call, "the reply has no credentials", true);
	call->lifetime_ms = lifetime_ms(call->request.remote->role, &call->reply);
	return true;
}

void
assume_role_start(AssumeRoleCall *call, int timeout_ms)
{
	const RemoteRole *role = call->request.remote->role;
	TokenFile file = {0};

	call->request.attempts++;
	call->started_at = monotonic_now();
	call->code = call->message = STR("");

	/* The file is read at every attempt, since its issuer rotates it. */
	if (role->token_file != NULL)
		file = token_file_read(role->token_file);
	if (file.failure != NULL)
	{
		(void) fail(call, file.failure, file.hopeless);
		return;
	}

	call->request.body = form_for(role, file.token);
	call->request.body_secret = file.token;
	call->outbound = remote_request_start(&call->request, timeout_ms);
}

bool
assume_role_finish(AssumeRoleCall *call)
{
	if (call->outbound == NULL)
		return false;
	call->reply = outbound_finish(call->outbound);
	call->outbound = NULL;
	return read_reply(call);
}
