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
#include "features/remote/credentials.h"
#include "features/remote/request.h"

#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 5000
#define CLEANUP_TIMEOUT_MS 2000
#define MAX_QUOTED_BYTES 500
#define SECRET_FRAGMENT_BYTES 12

/* These are the host, the date, the body's digest and the session token. */
#define COMMON_HEADERS 4

/* S3 has the first four codes, and DynamoDB the last two. */
static const char *const token_rejections[] = {"ExpiredToken",
											   "InvalidAccessKeyId",
											   "InvalidToken",
											   "TokenRefreshRequired",
											   "ExpiredTokenException",
											   "UnrecognizedClientException",
											   NULL};

bool
remote_is_one_of(Str name, const char *const *names)
{
	while (*names != NULL && !str_is(name, *names))
		names++;
	return *names != NULL;
}

static int
compare_headers(const void *a, const void *b)
{
	return str_compare(((const Header *) a)->name, ((const Header *) b)->name);
}

static char *
path_as_sent(const RemoteRequest *request)
{
	StringInfoData path;

	initStringInfo(&path);
	signature_encode(&path, str_from_cstring(request->path), true);
	return path.data;
}

static SignedRequest
to_be_signed(const RemoteRequest *request)
{
	Header *headers = palloc((COMMON_HEADERS + REMOTE_MAX_HEADERS) *
							 sizeof(Header));
	const char *host = strstr(request->endpoint, "://") + strlen("://");
	const char *token = request->credentials.session_token;
	Str body = request->body.len > 0 ? request->body : STR("");
	bool is_s3 = strcmp(request->service, "s3") == 0;
	int count = 0;

	headers[count++] = (Header){STR("host"), str_from_cstring(host)};
	headers[count++] = (Header){STR("x-amz-date"), signature_time_now()};
	if (is_s3)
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
		.path = str_from_cstring(is_s3 ? request->path :
										 path_as_sent(request)),
		.query = str_from_cstring(request->query ? request->query : ""),
		.headers = headers,
		.header_count = count,
		.body = body,
	};
}

static List *
authorization_header(const RemoteRequest *request,
					 const SignedRequest *contents)
{
	const RemoteCredentials *credentials = &request->credentials;
	Signer signer = {0};

	if (credentials->access_key_id == NULL)
		return NIL;
	signer.secret = str_from_cstring(credentials->secret_access_key);
	return list_make1(
		psprintf("authorization: %s",
				 signature_sign(contents, credentials->access_key_id, &signer,
								request->remote->region, request->service)));
}

static OutboundRequest
sign(const RemoteRequest *request)
{
	const Remote *remote = request->remote;
	SignedRequest contents = to_be_signed(request);
	List *headers = authorization_header(request, &contents);
	StringInfoData url;

	for (int i = 0; i < contents.header_count; i++)
		headers = lappend(headers,
						  psprintf("%.*s: %.*s",
								   STR_ARG(contents.headers[i].name),
								   STR_ARG(contents.headers[i].value)));

	initStringInfo(&url);
	appendStringInfoString(&url, request->endpoint);
	appendStringInfoString(&url, path_as_sent(request));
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
	OutboundRequest outgoing;

	hold_check_in_background();
	request->credentials = credentials_get(request->remote);
	outgoing = sign(request);
	request->attempts++;
	return outbound_start(&outgoing);
}

Outbound *
remote_request_start(const RemoteRequest *request, int timeout_ms)
{
	OutboundRequest outgoing = sign(request);

	outgoing.timeout_ms = timeout_ms;
	return outbound_start(&outgoing);
}

bool
remote_request_in_cleanup(const RemoteRequest *request)
{
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo cleanup",
												 ALLOCSET_SMALL_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	RemoteRequest copy = *request;
	int status = 0;

	HOLD_INTERRUPTS();
	copy.credentials = credentials_get_in_cleanup(request->remote,
												  CLEANUP_TIMEOUT_MS);
	if (copy.credentials.access_key_id != NULL)
		status = outbound_finish(
					 remote_request_start(&copy, CLEANUP_TIMEOUT_MS))
					 .status;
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
remote_code_rejects_token(Str code)
{
	return remote_is_one_of(code, token_rejections);
}

bool
remote_request_renew(RemoteRequest *request)
{
	if (request->remote->role == NULL || request->has_renewed)
		return false;
	request->has_renewed = true;
	credentials_drop(request->remote, &request->credentials);
	return true;
}

int64
remote_request_pause(const RemoteRequest *request)
{
	int64 longest = backoff_pause((Backoff){FIRST_PAUSE_MS, LONGEST_PAUSE_MS},
								  request->attempts - 1);

	if (request->attempts >= request->remote->max_attempts)
		return -1;

	/*
	 * The pause is random, so that requests refused together are not retried
	 * together.
	 */
	return (int64) pg_prng_uint64_range(&pg_global_prng_state, longest / 2,
										longest);
}

bool
remote_request_back_off(const RemoteRequest *request)
{
	int64 pause = remote_request_pause(request);
	TimestampTz until;
	long left;

	if (pause < 0)
		return false;
	until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), pause);
	while ((left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(),
												   until)) > 0)
		outbound_poll((int) left);
	return true;
}

/*
 * Ends the text where it starts to repeat any part of the secret.  A service
 * may quote a token in part, or encoded.
 */
static void
cut_at_secret(char *text, const char *secret)
{
	size_t length = secret ? strnlen(secret, SECRET_FRAGMENT_BYTES) : 0;
	char fragment[SECRET_FRAGMENT_BYTES + 1];

	for (; length > 0 && strnlen(text, length) == length; text++)
	{
		strlcpy(fragment, text, length + 1);
		if (strstr(secret, fragment) != NULL)
		{
			*text = '\0';
			return;
		}
	}
}

/*
 * We keep only the first line.  After it, AWS explains a bad signature by
 * repeating the request, with its session token.
 */
char *
remote_quote(const RemoteRequest *request, Str text)
{
	Str line = str_split(&text, '\n');
	char *quoted = pnstrdup(line.data, Min(line.len, MAX_QUOTED_BYTES));

	cut_at_secret(quoted, request->credentials.session_token);
	cut_at_secret(quoted, request->body_secret);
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
errmisdirected(const RemoteRequest *request, const OutboundReply *reply)
{
	const Remote *remote = request->remote;
	Str region = outbound_header(reply, "x-amz-bucket-region");

	if (region.len > 0 && !str_is(region, remote->region))
		return errhint(
			"The bucket is in the region %s, but the server's is %s.",
			remote_quote(request, region), remote->region);
	if (reply->status / 100 == 3)
		return errhint(
			"Redirects are not followed. Check the server's region and endpoint.");
	return 0;
}

const char *
remote_request_cause(const RemoteRequest *request, const OutboundReply *reply,
					 Str code, Str message)
{
	if (code.len > 0)
		return psprintf("%s: %s", remote_quote(request, code),
						remote_quote(request, message));
	return reply->failure ? reply->failure :
							psprintf("HTTP status %d", reply->status);
}

void
remote_request_fail(const RemoteRequest *request, const OutboundReply *reply,
					Str code, Str message)
{
	ereport(ERROR,
			errcode(remote_reply_is_transient(reply) ?
						ERRCODE_CONNECTION_FAILURE :
						ERRCODE_FDW_ERROR),
			errmsg("could not %s on server \"%s\": %s", request->action,
				   request->remote->server,
				   remote_request_cause(request, reply, code, message)),
			request->attempts > 1 ?
				errdetail("It was tried %d times.", request->attempts) :
				0,
			errmisdirected(request, reply));
}
