/* Signed JSON Web Tokens (RFC 7519), in their compact form. */
#ifndef DYNAMO_STS_JWT_H
#define DYNAMO_STS_JWT_H

#include "nodes/pg_list.h"

#include "core/item/json.h"

/* Nothing here can be believed before jwt_verify() has returned. */
typedef struct Jwt
{
	Str algorithm;
	const Json *key_id; /* a string, or NULL */
	const Json *claims;
	Str signed_text;
	Str signature;
} Jwt;

/* These raise STS's errors. */
extern Jwt jwt_parse(Str text);

/* Checks the signature against the keys, and then the token's times. */
extern void jwt_verify(const Jwt *jwt, const List *keys);

/* Returns a claim that must be one line of text, of at most so many bytes. */
extern char *jwt_text_claim(const Jwt *jwt, const char *name, int max_bytes);

/* Returns the audiences as C strings. */
extern List *jwt_audiences(const Jwt *jwt);

#endif
