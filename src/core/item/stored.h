/*
 * Items as they are stored: canonical typed JSON, in jsonb.
 *
 * Reads decode only the part that they need.  Decoded values point into the
 * jsonb, which must be detoasted and must outlive them.
 */
#ifndef DYNAMO_ITEM_STORED_H
#define DYNAMO_ITEM_STORED_H

#include "utils/jsonb.h"

#include "core/item/value.h"

/* One typed value inside a stored item: an object such as {"S": "a"}. */
typedef JsonbContainer StoredValue;

extern Jsonb *stored_from_item(const Value *item);
extern const Value *stored_to_item(const Jsonb *item);
extern int64 stored_item_size(const Jsonb *item);
extern bool stored_equal(const Jsonb *a, const Jsonb *b);

/* Each gives NULL if given NULL, or if there is no such part. */
extern const StoredValue *stored_attribute(const Jsonb *item, Str name);
extern const StoredValue *stored_member(const StoredValue *map, Str name);
extern const StoredValue *stored_element(const StoredValue *list, int64 index);
extern const Value *stored_decode(const StoredValue *value);

#endif
