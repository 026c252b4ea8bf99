/* Decides whether a web identity token may assume a role. */
#ifndef DYNAMO_STS_WEB_IDENTITY_H
#define DYNAMO_STS_WEB_IDENTITY_H

#include "features/auth/sts/trusts.h"

/* OpenID Connect's own limit. */
#define SUBJECT_MAX 255

typedef struct WebIdentity
{
	const char *issuer;
	const char *subject;
	const List *audiences;
	const Json *claims;
} WebIdentity;

/* All three raise STS's errors. */
extern WebIdentity web_identity_verify(Str token);

/* The role may be InvalidOid, which no trust has. */
extern const Trust *web_identity_require_trust(const WebIdentity *identity,
											   Oid role);

extern Json *web_identity_tags(const WebIdentity *identity,
							   const Trust *trust);

#endif
