/* Session tokens, which hold all that there is to know about a session. */
#ifndef DYNAMO_STS_TOKEN_H
#define DYNAMO_STS_TOKEN_H

#include "features/auth/caller.h"

/* A token has to fit in a request's head, beside the other headers. */
#define TOKEN_MAX_BYTES 8192

/* The most sessions that can follow from one another. */
#define CHAIN_MAX_SESSIONS 8

/* One set of credentials on the way to a session, or the session's own. */
typedef struct ChainLink
{
	Oid role;
	bool had_login;
	const char *key_id;
	const char *name; /* NULL unless it is an assumed role's */

	/* For an access key, this is when it was made. */
	TimestampTz issued_at;
} ChainLink;

typedef struct SessionClaims
{
	RoleSession session; /* token_open() leaves its policies uncompiled */
	List *policy_texts;

	/*
	 * The first link is an access key, unless trust_id names the rule that
	 * admitted a web identity.  The last is the session itself.
	 */
	const char *trust_id;
	int link_count;
	ChainLink links[CHAIN_MAX_SESSIONS + 1];
} SessionClaims;

static inline const ChainLink *
claims_first_session(const SessionClaims *claims)
{
	return &claims->links[claims->trust_id == NULL ? 1 : 0];
}

static inline const ChainLink *
claims_last_link(const SessionClaims *claims)
{
	return &claims->links[claims->link_count - 1];
}

extern Str token_seal(const SessionClaims *claims, Str signing_key);

/*
 * Returns NULL unless the token was sealed with this key.  The result does not
 * point into the token.
 */
extern SessionClaims *token_open(Str token, Str signing_key);

/* The same for a token that token_open() has already accepted. */
extern SessionClaims *token_reopen(Str token);

/* Returns the secret access key that goes with a token. */
extern Str token_secret(Str token, Str signing_key);

#endif
