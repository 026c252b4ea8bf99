/*
 * The parts of an item that a user passes to a SQL function.
 *
 * Unlike stored.h, this takes a datum that may be toasted, and any jsonb at
 * all.  It reads and checks only what is asked for.  A part lasts until the
 * current memory context, or one that was current before it, is reset.
 */
#ifndef DYNAMO_ITEM_PART_H
#define DYNAMO_ITEM_PART_H

#include "core/item/container.h"
#include "core/item/value.h"

/* One typed value, such as {"S": "a"}. */
typedef struct Part
{
	ValueType type;
	ContainerEntry content; /* of the JSON kind that the type calls for */
	const JsonbContainer *whole;
} Part;

/* These return false if there is no such part.  The last two step down. */
extern bool part_of_item(Datum item, Str name, Part *part);
extern bool part_enter_member(Part *part, Str name);
extern bool part_enter_element(Part *part, int index);

/* For going through all of an item's attributes, or a map's members. */
extern const JsonbContainer *part_item_members(Datum item);
extern void part_from_entry(ContainerEntry entry, Part *part);

/* Checks all of it, and makes it canonical. */
extern const Value *part_value(const Part *part);

#endif
