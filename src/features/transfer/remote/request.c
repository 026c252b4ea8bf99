/*
 * Signed requests to a remote service.
 *
 * libcurl can sign too, but what it signs depends on its version.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/task/hold.h"
#include "core/util/backoff.h"
#include "core/util/digest.h"
#include "features/transfer/remote/request.h"

#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 5000
#define CLEANUP_TIMEOUT_MS 2000
#define MAX_QUOTED_BYTES 500

/* These are the host, the date, the body's digest and the session token. */
#define COMMON_HEADERS 4

static int
compare_headers(const void *a, const void *b)
{
	return str_compare(((const Header *) a)->name, ((const Header *) b)->name);
}

static SignedRequest
to_be_signed(const RemoteRequest *request)
{
	Header *headers = palloc((COMMON_HEADERS + REMOTE_MAX_HEADERS) *
							 sizeof(Header));
	const char *host = strstr(request->endpoint, "://") + strlen("://");
	const char *token = request->remote->session_token;
	Str body = request->body.len > 0 ? request->body : STR("");
	int count = 0;

	headers[count++] = (Header){STR("host"), str_from_cstring(host)};
	headers[count++] = (Header){STR("x-amz-date"), signature_time_now()};
	if (strcmp(request->service, "s3") == 0)
		headers[count++] = (Header){STR("x-amz-content-sha256"),
									digest_hex(body)};
	if (token != NULL)
		headers[count++] = (Header){STR("x-amz-security-token"),
									str_from_cstring(token)};
	for (int i = 0; i < REMOTE_MAX_HEADERS; i++)
	{
		if (request->headers[i].value.data != NULL)
			headers[count++] = request->headers[i];
	}
	qsort(headers, count, sizeof(Header), compare_headers);

	return (SignedRequest){
		.method = str_from_cstring(request->method),
		.path = str_from_cstring(request->path),
		.query = str_from_cstring(request->query ? request->query : ""),
		.headers = headers,
		.header_count = count,
		.body = body,
	};
}

static OutboundRequest
sign(const RemoteRequest *request)
{
	const Remote *remote = request->remote;
	SignedRequest contents = to_be_signed(request);
	Signer signer = {.secret = str_from_cstring(remote->secret_access_key)};
	List *headers = list_make1(
		psprintf("authorization: %s",
				 signature_sign(&contents, remote->access_key_id, &signer,
								remote->region, request->service)));
	StringInfoData url;

	for (int i = 0; i < contents.header_count; i++)
		headers = lappend(headers,
						  psprintf("%.*s: %.*s",
								   STR_ARG(contents.headers[i].name),
								   STR_ARG(contents.headers[i].value)));

	initStringInfo(&url);
	appendStringInfoString(&url, request->endpoint);
	signature_encode(&url, contents.path, true);
	if (request->query != NULL)
		appendStringInfo(&url, "?%s", request->query);

	return (OutboundRequest){
		.method = request->method,
		.url = url.data,
		.headers = headers,
		.body = request->body,
		.max_reply_bytes = request->max_reply_bytes,
		.ca_file = remote->ca_file,
		.timeout_ms = remote->timeout_ms,
	};
}

Outbound *
remote_request_send(RemoteRequest *request)
{
	OutboundRequest outgoing = sign(request);

	hold_check_in_background();
	request->attempts++;
	return outbound_start(&outgoing);
}

bool
remote_request_in_cleanup(const RemoteRequest *request)
{
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo cleanup",
												 ALLOCSET_SMALL_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	OutboundRequest outgoing;
	int status;

	HOLD_INTERRUPTS();
	outgoing = sign(request);
	outgoing.timeout_ms = CLEANUP_TIMEOUT_MS;
	status = outbound_call(&outgoing).status;
	RESUME_INTERRUPTS();
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(memory);
	return status / 100 == 2;
}

bool
remote_reply_is_transient(const OutboundReply *reply)
{
	if (reply->status == 0)
		return !reply->hopeless;
	return reply->status == 408 || reply->status == 429 ||
		   (reply->status >= 500 && reply->status != 501);
}

bool
remote_request_back_off(const RemoteRequest *request)
{
	int64 longest = backoff_pause((Backoff){FIRST_PAUSE_MS, LONGEST_PAUSE_MS},
								  request->attempts - 1);
	TimestampTz until;
	long left;

	if (request->attempts >= request->remote->max_attempts)
		return false;

	/*
	 * The pause is random, so that requests refused together are not retried
	 * together.
	 */
	until = TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(),
		(int64) pg_prng_uint64_range(&pg_global_prng_state, longest / 2,
									 longest));
	while ((left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(),
												   until)) > 0)
		outbound_poll((int) left);
	return true;
}

/*
 * We keep only the first line.  After it, AWS explains a bad signature by
 * repeating the request, with its session token.
 */
char *
remote_quote(const Remote *remote, Str text)
{
	char *quoted = str_to_cstring(str_split(&text, '\n'));
	char *token = remote->session_token ?
					  strstr(quoted, remote->session_token) :
					  NULL;

	if (token != NULL)
		*token = '\0';
	quoted[strnlen(quoted, MAX_QUOTED_BYTES)] = '\0';
	for (char *c = quoted; *c != '\0'; c++)
	{
		if (*c < ' ' || *c > '~')
			*c = '?';
	}
	return quoted;
}

/*
 * Use this in ereport(), to add a hint if the request went to the wrong region
 * or endpoint.
 */
static int
errmisdirected(const Remote *remote, const OutboundReply *reply)
{
	Str region = outbound_header(reply, "x-amz-bucket-region");

	if (region.len > 0 && !str_is(region, remote->region))
		return errhint(
			"The bucket is in the region %s, but the server's is %s.",
			remote_quote(remote, region), remote->region);
	if (reply->status / 100 == 3)
		return errhint(
			"Redirects are not followed. Check the server's region and endpoint.");
	return 0;
}

void
remote_request_fail(const RemoteRequest *request, const OutboundReply *reply,
					Str code, Str message)
{
	const Remote *remote = request->remote;
	const char *cause = reply->failure;

	if (code.len > 0)
		cause = psprintf("%s: %s", remote_quote(remote, code),
						 remote_quote(remote, message));
	else if (cause == NULL)
		cause = psprintf("HTTP status %d", reply->status);

	ereport(ERROR,
			errcode(remote_reply_is_transient(reply) ?
						ERRCODE_CONNECTION_FAILURE :
						ERRCODE_FDW_ERROR),
			errmsg("could not %s on server \"%s\": %s", request->action,
				   remote->server, cause),
			request->attempts > 1 ?
				errdetail("It was tried %d times.", request->attempts) :
				0,
			errmisdirected(remote, reply));
}
