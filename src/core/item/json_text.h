/*
 * JSON as text, in requests, replies and files.
 *
 * Text carries the original strings, and the tree the stored form.
 */
#ifndef DYNAMO_ITEM_JSON_TEXT_H
#define DYNAMO_ITEM_JSON_TEXT_H

#include "lib/stringinfo.h"

#include "core/item/json.h"

/* The tree points into the text.  Raises SerializationException. */
extern Json *json_read(Str text);

/* The same, but returns NULL for text that is not JSON, or is too deep. */
extern Json *json_try_read(Str text);

extern void json_write(StringInfo out, const Json *json);

#endif
