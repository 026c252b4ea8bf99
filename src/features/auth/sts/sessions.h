/* Checks session tokens, and issues them. */
#ifndef DYNAMO_STS_SESSIONS_H
#define DYNAMO_STS_SESSIONS_H

#include "core/net/signature.h"
#include "features/auth/sts/token.h"

#define SESSION_ID_PREFIX "DYNS"

/* GetSessionToken's longest duration, in seconds, which no session exceeds. */
#define SESSION_MAX_SECONDS (36 * SECS_PER_HOUR)

/*
 * Returns the session of a token that goes with the key's id and still works,
 * and sets *signer.  Raises DynamoDB's error for any other token.  Both
 * results last until the next call.
 */
extern const RoleSession *session_require(Str key_id, Str token,
										  Signer **signer);

/* Returns the claims of a session that session_require() has returned. */
static inline const SessionClaims *
session_claims(const RoleSession *session)
{
	StaticAssertStmt(offsetof(SessionClaims, session) == 0,
					 "the claims must start with their session");
	return (const SessionClaims *) session;
}

/* Returns STS's Credentials for the claims. */
extern Json *session_issue(const SessionClaims *claims);

#endif
