/* Ends sessions before they expire. */
#ifndef DYNAMO_STS_REVOCATION_H
#define DYNAMO_STS_REVOCATION_H

#include "features/auth/sts/token.h"

/* Returns the time of the latest revocation, or 0. */
extern TimestampTz revocation_latest(void);

/* latest is from revocation_latest(), and spares most tokens a query. */
extern bool revocation_covers(const SessionClaims *claims, TimestampTz latest);

/* A name or a key's id, if it is not NULL, narrows which are revoked. */
extern void revoke_sessions(Oid role, const char *name, const char *key_id);

/* Replaces the key that signs tokens. */
extern void revoke_all_sessions(void);

#endif
