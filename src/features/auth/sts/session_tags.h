/* The rules for a session's tags. */
#ifndef DYNAMO_STS_SESSION_TAGS_H
#define DYNAMO_STS_SESSION_TAGS_H

#include "core/item/json.h"

#define SESSION_TAGS_MAX 50
#define SESSION_TAG_KEY_MAX 128
#define SESSION_TAG_VALUE_MAX 256

/* Returns a tag's value, whatever the case of its key, or NULL. */
extern const Json *session_tag_find(const Json *tags, Str key);

/* Adds a tag and returns NULL, or else returns why it cannot be added. */
extern const char *session_tag_add(Json *tags, Str key, Str value);

/* Returns "key=value,key=value".  Neither a key nor a value has a comma. */
extern char *session_tags_text(const Json *tags);

#endif
