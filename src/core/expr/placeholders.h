/* ExpressionAttributeNames and ExpressionAttributeValues. */
#ifndef DYNAMO_EXPR_PLACEHOLDERS_H
#define DYNAMO_EXPR_PLACEHOLDERS_H

#include "core/item/json.h"
#include "core/item/value.h"

typedef struct PlaceholderMap
{
	const char *parameter;
	Value *map; /* NULL if the request has none; a name is a string */
	bool *used;
	int64 bytes; /* of the keys and their values */
} PlaceholderMap;

typedef struct Placeholders
{
	PlaceholderMap names;
	PlaceholderMap values;
} Placeholders;

extern Placeholders placeholders_read(const Json *request);

/* Marks it as used.  NULL if it is not defined. */
extern const Value *placeholder_use(PlaceholderMap *map, Str key);

extern void placeholders_require_used(const Placeholders *placeholders);

#endif
