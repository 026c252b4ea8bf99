/* JSON Web Keys (RFC 7517), for the algorithms RS256 and ES256. */
#ifndef DYNAMO_STS_JWK_H
#define DYNAMO_STS_JWK_H

#include "nodes/pg_list.h"

#include "core/item/json.h"

/* The most bytes that jwk_usable_keys() may come to, as JSON text. */
#define KEY_SET_MAX_BYTES (16 * 1024)

/* Returns bytes whose data is NULL unless the text is unpadded base64url. */
extern Str base64url_decode(Str text);

extern bool jwk_algorithm_is_known(Str algorithm);

/*
 * Returns a key set with just the keys that can verify our algorithms, and
 * just their public members.  Returns NULL if there are none, or too many.
 */
extern Json *jwk_usable_keys(const Json *key_set);

/*
 * Returns the keys of such a set that may have made a signature.  id is NULL
 * if the signer named none.
 */
extern List *jwk_candidates(const Json *key_set, Str algorithm,
							const Json *id);

extern bool jwk_verifies(const Json *key, Str message, Str signature);

#endif
