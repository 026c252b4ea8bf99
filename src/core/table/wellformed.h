/* Checks a definition that comes from a dump. */
#ifndef DYNAMO_TABLE_WELLFORMED_H
#define DYNAMO_TABLE_WELLFORMED_H

#include "core/item/json.h"

/* Refuses a table's name or definition unless a Table can be made of them. */
extern void wellformed_require(const char *name, const Json *definition);

/* These help an option's is_wellformed().  An absent member passes both. */
extern bool wellformed_map(const Json *object, const char *name, JsonKind of);
extern bool wellformed_object(const Json *object, const char *name,
							  const char *string);

#endif
