/*
 * Items that a request holds while it works on others.
 *
 * A stored item can be fifty times its size by DynamoDB's rule, as numbers
 * are stored without an exponent.  Such an item compresses as many times.
 */
#ifndef DYNAMO_ITEM_COMPACT_H
#define DYNAMO_ITEM_COMPACT_H

#include "utils/jsonb.h"

/* A jsonb that may be compressed. */
typedef struct CompactItem CompactItem;

/* Any item is also a CompactItem, as it stands. */
static inline const CompactItem *
item_as_compact(const Jsonb *item)
{
	return (const CompactItem *) item;
}

/* Copies the item into the memory context.  NULL gives NULL. */
extern const CompactItem *item_compact(const Jsonb *item,
									   MemoryContext memory);

/* The result is allocated only if the item is compressed.  NULL gives NULL. */
extern const Jsonb *item_expand(const CompactItem *compact);

/* Frees what item_expand() allocated, if anything. */
extern void item_free_expanded(const Jsonb *item, const CompactItem *compact);

#endif
