/* NextToken: the key at which a SELECT stopped, tied to its statement. */
#ifndef DYNAMO_API_PARTIQL_TOKEN_H
#define DYNAMO_API_PARTIQL_TOKEN_H

#include "core/item/json.h"

extern Json *next_token_from_key(const Json *request, const Json *key);

/* Returns the token's key, not yet checked, or NULL if there is no token. */
extern Json *next_token_to_key(const Json *request);

#endif
