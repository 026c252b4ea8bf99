/* Fetches issuers' keys by OpenID Connect's discovery, and caches them. */
#ifndef DYNAMO_STS_DISCOVERY_H
#define DYNAMO_STS_DISCOVERY_H

#include "features/auth/sts/issuers.h"
#include "features/auth/sts/jwt.h"

extern void discovery_init(void);

/*
 * Returns the issuer's keys that may have signed the token.  Raises STS's
 * error if the issuer cannot be asked.
 */
extern List *discovery_keys(const Issuer *issuer, const Jwt *jwt);

#endif
