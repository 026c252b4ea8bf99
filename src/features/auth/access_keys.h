/* Access keys, each of which stands for a role. */
#ifndef DYNAMO_AUTH_ACCESS_KEYS_H
#define DYNAMO_AUTH_ACCESS_KEYS_H

#include "datatype/timestamp.h"

#include "core/net/signature.h"
#include "core/util/compat.h"
#include "features/auth/lockout.h"

#define KEY_ID_MAX_LENGTH 128
#define GENERATED_ID_LENGTH 20

/* A key in this process's cache, which lasts until the next one is found. */
typedef struct AccessKey
{
	char id[KEY_ID_MAX_LENGTH + 1];
	Principals principals;
	TimestampTz created_at;
	TimestampTz expires_at;	  /* DT_NOEND if it does not */
	TimestampTz last_used_at; /* as the catalog had it, or 0 */
	TimestampTz noted_at;	  /* see key_use_note() */
	Signer signer;
} AccessKey;

/* Returns NULL if there is no such key.  It may have stopped working. */
extern AccessKey *access_key_find(Str id);

/* Returns a key that works, or else calls access_key_refuse(). */
extern AccessKey *access_key_require(Str id);

/* Raises DynamoDB's one error for all credentials that are not valid. */
extern NORETURN void access_key_refuse(void);

/* The prefix has four letters. */
extern char *access_key_generate_id(const char *prefix);

/* A NULL id or secret is generated, and returned in its place. */
extern void access_key_create(Oid role, const char **id, const char **secret);

/* expires_at is DT_NOEND for never. */
extern void access_key_expire(const char *id, TimestampTz expires_at);

extern void access_key_revoke(const char *id);

#endif
