/* AWS Signature Version 4. */
#ifndef DYNAMO_NET_SIGNATURE_H
#define DYNAMO_NET_SIGNATURE_H

#include "common/sha2.h"
#include "lib/stringinfo.h"

#include "core/util/str.h"

#define SIGNATURE_SCOPE_MAX 128

typedef struct Header
{
	Str name;
	Str value;
} Header;

typedef struct SignedRequest
{
	Str method;
	Str path;  /* as sent; for S3, before it was encoded */
	Str query; /* encoded, and sorted by name */
	const Header *headers;
	int header_count;
	Str body;
	Str body_digest; /* its SHA-256, if that is already known */
} SignedRequest;

/* An Authorization header, taken apart. */
typedef struct Signature
{
	Str key_id;
	Str scope; /* date/region/service/aws4_request */
	Str signed_headers;
	Str digest;
} Signature;

/*
 * A secret, and the signing key last derived from it.  Zero the other fields.
 */
typedef struct Signer
{
	Str secret;
	char scope[SIGNATURE_SCOPE_MAX + 1];
	uint8 key[PG_SHA256_DIGEST_LENGTH];
} Signer;

/*
 * Returns the first header of that name, ignoring case.  The result's data is
 * NULL if there is none.
 */
extern Str header_find(const SignedRequest *request, Str name);

/*
 * Returns the Authorization header's Credential, or else an empty string.
 * This checks nothing, and raises no error.
 */
extern Str signature_credential(const SignedRequest *request);

/* These raise DynamoDB's errors. */
extern Signature signature_parse(const SignedRequest *request);
extern void signature_verify(const Signature *signature,
							 const SignedRequest *request, Signer *signer,
							 const char *service);

/*
 * Returns the Authorization header for an outgoing request.  The request's
 * headers must be named in lower case and sorted, and must include x-amz-date.
 */
extern char *signature_sign(const SignedRequest *request, const char *key_id,
							Signer *signer, const char *region,
							const char *service);
extern Str signature_time_now(void);

/* Percent-encodes as a signature does. */
extern void signature_encode(StringInfo out, Str text, bool keep_slashes);

#endif
