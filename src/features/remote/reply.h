/* Reads the replies of a remote service, which may be of any shape. */
#ifndef DYNAMO_REMOTE_REPLY_H
#define DYNAMO_REMOTE_REPLY_H

#include "core/item/json.h"

/* Returns NULL for anything but a JSON object, such as a proxy's page. */
extern Json *remote_read_object(Str text);

/* These take any JSON or NULL, and return empty text for what is missing. */
extern Str remote_text(const Json *object, const char *name);
extern Str remote_refusal_code(const Json *body);
extern Str remote_refusal_message(const Json *body);

/*
 * Returns NULL if the member is absent.  A member of another kind is an error.
 */
extern Json *remote_optional(const Json *object, const char *name,
							 JsonKind kind);
extern Json *remote_required(const Json *object, const char *name,
							 JsonKind kind);

#endif
