/* Access keys, each of which stands for a role. */
#ifndef DYNAMO_AUTH_ACCESS_KEYS_H
#define DYNAMO_AUTH_ACCESS_KEYS_H

#include "core/net/signature.h"
#include "features/auth/lockout.h"

/*
 * Returns the roles behind the key of a correctly signed request.  Raises
 * DynamoDB's error for any other request.
 */
extern Principals access_key_authenticate(const SignedRequest *request);

/* Raises the same error as for an unknown key if a role is locked out. */
extern void access_key_require_usable(const Principals *principals);

/* A NULL id or secret is generated, and returned in its place. */
extern void access_key_create(Oid role, const char **id, const char **secret);

extern void access_key_revoke(const char *id);

#endif
