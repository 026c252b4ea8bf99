/* S3's addresses and errors. */
#include "postgres.h"

#include "foreign/foreign.h"

#include "core/util/exception.h"
#include "features/remote/xml.h"
#include "features/transfer/remote/s3.h"

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define MAX_BUCKET_LENGTH 255
#define MAX_LABEL_LENGTH 63

/*
 * This is room for a page of 1,000 keys, each of 1 KB and escaped throughout.
 */
#define MAX_XML_BYTES (8 * 1024 * 1024)

static void
check_bucket(const char *bucket)
{
	size_t length = strlen(bucket);

	if (length > MAX_BUCKET_LENGTH ||
		strspn(bucket, LOWER_CASE_AND_DIGITS UPPER_CASE) == 0 ||
		strspn(bucket, LOWER_CASE_AND_DIGITS UPPER_CASE ".-_") != length)
		validation_error("\"%s\" is not the name of an S3 bucket",
						 exception_excerpt(str_from_cstring(bucket)));
}

char *
s3_format_url(const char *bucket, const char *key)
{
	check_bucket(bucket);
	return psprintf(S3_SCHEME "%s/%s", bucket, key ? key : "");
}

S3Url
s3_parse_url(const char *url)
{
	Str rest = str_from_cstring(s3_is_url(url) ? url + strlen(S3_SCHEME) : "");
	const char *bucket = str_to_cstring(str_split(&rest, '/'));

	check_bucket(bucket);
	return (S3Url){bucket, str_to_cstring(rest)};
}

Remote *
s3_open_server(const char *server)
{
	if (server == NULL &&
		!OidIsValid(get_foreign_server_oid(S3_DEFAULT_SERVER, true)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("S3 is reached through the foreign server \"%s\", "
					   "which does not exist",
					   S3_DEFAULT_SERVER),
				errhint("Create it, and a user mapping, with the foreign-data "
						"wrapper \"dynamo\"."));
	return remote_open(server ? server : S3_DEFAULT_SERVER);
}

/*
 * AWS's certificates cover one more label of a host name, so the bucket's name
 * can have no dots.
 */
static bool
fits_in_host_name(const char *bucket)
{
	size_t length = strlen(bucket);

	return length <= MAX_LABEL_LENGTH &&
		   strspn(bucket, LOWER_CASE_AND_DIGITS "-") == length;
}

RemoteRequest
s3_request(const char *server, const char *method, S3Url url, const char *verb)
{
	const Remote *remote = s3_open_server(server);
	RemoteRequest request = {
		.remote = remote,
		.service = "s3",
		.endpoint = remote->endpoint,
		.method = method,
		.path = psprintf("/%s%s%s", url.bucket, *url.key ? "/" : "", url.key),
		.max_reply_bytes = MAX_XML_BYTES,
		.action = psprintf("%s \"" S3_SCHEME "%s/%s\"", verb, url.bucket,
						   url.key),
	};

	if (remote->endpoint != NULL)
		return request;
	if (fits_in_host_name(url.bucket))
	{
		request.endpoint = remote_aws_endpoint(remote,
											   psprintf("%s.s3", url.bucket));
		request.path = psprintf("/%s", url.key);
	}
	else
		request.endpoint = remote_aws_endpoint(remote, "s3");
	return request;
}

static OutboundReply
attempt(RemoteRequest *request)
{
	OutboundReply reply = outbound_finish(remote_request_send(request));

	/* Completing an upload can fail after its status has been sent. */
	if (reply.status == 200 && strcmp(request->method, "POST") == 0 &&
		xml_element(reply.body, "Code").data != NULL)
		reply.status = 500;
	if (reply.status == 400 &&
		str_is(xml_element(reply.body, "Code"), "RequestTimeout"))
		reply.status = 408;
	return reply;
}

/* The refusal of a HEAD has no body, so we send a GET to learn the reason. */
static OutboundReply
explain_refusal(RemoteRequest request, OutboundReply refusal)
{
	OutboundReply reply;

	request.method = "GET";
	request.headers[0] = (Header){STR("range"), STR("bytes=0-0")};
	reply = attempt(&request);
	return reply.status == refusal.status ? reply : refusal;
}

static bool
should_retry(RemoteRequest *request, const OutboundReply *reply)
{
	if (remote_reply_is_transient(reply))
		return remote_request_back_off(request);
	if (reply->status != 400 && reply->status != 403)
		return false;

	/* The refusal of a HEAD has no body, so its token may be the cause. */
	return (strcmp(request->method, "HEAD") == 0 ||
			remote_code_rejects_token(xml_element(reply->body, "Code"))) &&
		   remote_request_renew(request);
}

OutboundReply
s3_try(RemoteRequest *request)
{
	OutboundReply reply = attempt(request);

	while (should_retry(request, &reply))
		reply = attempt(request);
	return reply;
}

void
s3_require_success(const RemoteRequest *request, OutboundReply reply)
{
	if (reply.status / 100 == 2)
		return;
	if (reply.status / 100 == 4 && strcmp(request->method, "HEAD") == 0)
		reply = explain_refusal(*request, reply);
	remote_request_fail(request, &reply, xml_element(reply.body, "Code"),
						xml_element(reply.body, "Message"));
}

OutboundReply
s3_send(RemoteRequest *request)
{
	OutboundReply reply = s3_try(request);

	s3_require_success(request, reply);
	return reply;
}

OutboundReply
s3_probe(RemoteRequest *request)
{
	OutboundReply reply = s3_try(request);

	if (reply.status != 404)
		s3_require_success(request, reply);
	return reply;
}

char *
s3_encode(Str text)
{
	StringInfoData encoded;

	initStringInfo(&encoded);
	signature_encode(&encoded, text, false);
	return encoded.data;
}
