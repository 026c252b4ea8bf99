/* Reads the replies of a remote DynamoDB, which may be of any shape. */
#ifndef DYNAMO_REMOTE_REPLY_H
#define DYNAMO_REMOTE_REPLY_H

#include "core/item/json.h"

/*
 * Returns NULL if the member is absent.  A member of another kind is an error.
 */
extern Json *remote_optional(const Json *object, const char *name,
							 JsonKind kind);
extern Json *remote_required(const Json *object, const char *name,
							 JsonKind kind);

#endif
