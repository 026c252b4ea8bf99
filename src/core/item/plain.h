/* Between ordinary JSON and typed items. */
#ifndef DYNAMO_ITEM_PLAIN_H
#define DYNAMO_ITEM_PLAIN_H

#include "core/item/json.h"
#include "core/item/value.h"

/*
 * Gives each member of an object its type: S, N, BOOL, NULL, L or M.  The
 * result is typed JSON, not yet checked.
 */
extern Json *plain_to_typed(const Json *object);
extern Json *plain_value_to_typed(const Json *json); /* for one value */

/*
 * Changes the result of plain_to_typed() to have the types that JSON lacks.
 * types mirrors the document, as in {"tags": "SS", "pages": [{"scan": "B"}]},
 * and must come from jsonb, whose members are sorted.
 */
extern void plain_apply_types(Json *typed, const Json *types);

/* Sets become arrays, and binary values base64 strings. */
extern Json *plain_from_value(const Value *value);

#endif
