/* Requests to S3, or to a service that speaks its protocol. */
#ifndef DYNAMO_TRANSFER_REMOTE_S3_H
#define DYNAMO_TRANSFER_REMOTE_S3_H

#include "features/remote/request.h"

#define S3_SCHEME "s3://"

/* The foreign server for a location that names none, and for the API. */
#define S3_DEFAULT_SERVER "s3"

typedef struct S3Url
{
	const char *bucket;
	const char *key; /* may be empty */
} S3Url;

static inline bool
s3_is_url(const char *location)
{
	return str_starts_with(str_from_cstring(location), STR(S3_SCHEME));
}

/* These check the bucket's name.  key may be NULL. */
extern char *s3_format_url(const char *bucket, const char *key);
extern S3Url s3_parse_url(const char *url);

/* Checks privileges, like remote_open().  server may be NULL. */
extern Remote *s3_open_server(const char *server);

/*
 * Returns a request for the caller to complete.  verb is used in error
 * messages.
 */
extern RemoteRequest s3_request(const char *server, const char *method,
								S3Url url, const char *verb);

/*
 * Sends the request, retries transient failures, and returns the last reply.
 */
extern OutboundReply s3_try(RemoteRequest *request);

/* Raises an error with S3's reason, unless the reply is a success. */
extern void s3_require_success(const RemoteRequest *request,
							   OutboundReply reply);

/* Calls s3_try() and then s3_require_success(). */
extern OutboundReply s3_send(RemoteRequest *request);

/* Like s3_send(), but a 404 is returned instead of raised. */
extern OutboundReply s3_probe(RemoteRequest *request);

/* Encodes a value for a query string. */
extern char *s3_encode(Str text);

#endif
