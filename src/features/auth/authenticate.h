/* Finds the access key or the session that has signed a request. */
#ifndef DYNAMO_AUTH_AUTHENTICATE_H
#define DYNAMO_AUTH_AUTHENTICATE_H

#include "core/net/signature.h"
#include "features/auth/caller.h"
#include "features/auth/lockout.h"

#define SESSION_TOKEN_HEADER "X-Amz-Security-Token"

typedef struct Identity
{
	Principals principals;

	/* This is NULL for an access key.  It lasts until the next call here. */
	const RoleSession *session;
} Identity;

/* Both raise DynamoDB's error for a request that is not to be served. */
extern Identity authenticate_request(const SignedRequest *request,
									 const Signature *signature,
									 const char *service);

/* Checks that the credentials of a request that has waited still work. */
extern Identity authenticate_again(const SignedRequest *request, Str key_id);

#endif
