/* The OpenID Connect issuers that a superuser has registered. */
#ifndef DYNAMO_STS_ISSUERS_H
#define DYNAMO_STS_ISSUERS_H

#include "datatype/timestamp.h"

#include "core/item/json.h"

#define ISSUER_URL_MAX 255

typedef struct Issuer
{
	const char *url;
	const Json *keys; /* NULL if they are fetched from the issuer */
	const char *ca_file;
	TimestampTz added_at;
} Issuer;

/* Returns NULL if there is none. */
extern const Issuer *issuer_find(const char *url);

/* Could nobody on the network tamper with what is fetched from this URL? */
extern bool issuer_url_is_safe(const char *url);

/* Replaces an issuer's keys and ca_file, either of which may be NULL. */
extern void issuer_add(const char *url, const Json *keys, const char *ca_file);

/* Its trusts go with it, and so their sessions end. */
extern void issuer_remove(const char *url);

/* Takes the lock that orders all changes to issuers and trusts. */
extern void issuers_lock(void);

extern NORETURN void issuer_refuse_unknown(const char *url);

#endif
