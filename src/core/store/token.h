/* The ClientRequestTokens of the last ten minutes. */
#ifndef DYNAMO_STORE_TOKEN_H
#define DYNAMO_STORE_TOKEN_H

#include "core/item/json.h"

/*
 * Records the current user's token, or returns false if this request has
 * already succeeded under it.  Waits for a transaction that is using it.
 * Raises IdempotentParameterMismatchException.
 */
extern bool token_claim(Str token, const Json *request);

#endif
