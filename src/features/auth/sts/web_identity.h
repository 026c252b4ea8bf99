/* Decides whether a web identity token may assume a role. */
#ifndef DYNAMO_STS_WEB_IDENTITY_H
#define DYNAMO_STS_WEB_IDENTITY_H

#include "core/item/json.h"

/* OpenID Connect's own limit. */
#define SUBJECT_MAX 255

typedef struct WebIdentity
{
	const char *issuer;
	const char *audience;
	const char *subject;
	const char *trust_id;
	const Json *tags;
} WebIdentity;

/* Raises STS's error unless the token may.  The role may be InvalidOid. */
extern WebIdentity web_identity_admit(Str token, Oid role);

#endif
