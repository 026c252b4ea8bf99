/* Access keys, each of which stands for a role. */
#ifndef DYNAMO_ACCESS_KEYS_H
#define DYNAMO_ACCESS_KEYS_H

#include "auth/signature.h"

/* The roles that a key stands or falls with, as they were when it was made. */
typedef struct KeyHolders
{
	Oid role;
	bool had_login;

	/* The member of the role who made the key, or else InvalidOid. */
	Oid creator;
	bool creator_had_login;
} KeyHolders;

/* Why such a key does not work at present, or NULL. */
extern const char *access_key_lockout(const KeyHolders *holders);

/* The role of a correctly signed request, or DynamoDB's error. */
extern Oid access_key_authenticate(const SignedRequest *request);

/* A NULL id or secret is generated, and returned in its place. */
extern void access_key_create(Oid role, const char **id, const char **secret);

extern void access_key_revoke(const char *id);

#endif
