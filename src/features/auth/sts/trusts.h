/* The rules that say which web identities may assume which role. */
#ifndef DYNAMO_STS_TRUSTS_H
#define DYNAMO_STS_TRUSTS_H

#include "nodes/pg_list.h"

#include "core/item/json.h"

typedef struct Trust
{
	Oid role;
	const char *issuer;
	const char *audience;
	const char *subject; /* "*" in it stands for any text */

	/* Maps a tag's key to a claim's name, or to a path of names. */
	const Json *tags;

	/* Only trust_find() sets these. */
	const char *id;
	bool had_login;
} Trust;

/* Returns the most specific rule that admits the identity, or NULL. */
extern const Trust *trust_find(Oid role, const char *issuer,
							   const List *audiences, const char *subject);

/* Does any rule of the issuer have one of these audiences? */
extern bool trust_knows_audience(const char *issuer, const List *audiences);

/* Is there a rule with this id, for this role? */
extern bool trust_exists(const char *id, Oid role);

/* Changing the tags of a rule that exists ends its sessions. */
extern void trust_add(const Trust *trust);
extern void trust_remove(const Trust *trust);

#endif
