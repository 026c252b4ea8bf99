/* Requests to S3, or to a service that speaks its protocol. */
#ifndef DYNAMO_TRANSFER_REMOTE_S3_H
#define DYNAMO_TRANSFER_REMOTE_S3_H

#include "features/transfer/remote/request.h"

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

/* For the caller to add to.  verb is for messages. */
extern RemoteRequest s3_request(const char *server, const char *method,
								S3Url url, const char *verb);

/* Tries again while that may help, and returns the last reply. */
extern OutboundReply s3_try(RemoteRequest *request);

/* Otherwise raises an error with S3's reason. */
extern void s3_require_success(const RemoteRequest *request,
							   OutboundReply reply);

/* Both of those. */
extern OutboundReply s3_send(RemoteRequest *request);

/* The same, but a 404 is returned too. */
extern OutboundReply s3_probe(RemoteRequest *request);

/* A value for a query string. */
extern char *s3_encode(Str text);

/*
 * The text of the next element of that name, which is then taken off *xml.
 * data is NULL if there is none.
 */
extern Str s3_next_element(Str *xml, const char *name);

static inline Str
s3_element(Str xml, const char *name)
{
	return s3_next_element(&xml, name);
}

#endif
