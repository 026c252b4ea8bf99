/*
 * What an expression has decoded of one item, so that nothing large is decoded
 * again for the next test.
 *
 * Everything is allocated in the current memory context, which must be the
 * same for as long as the DecodedItem is used.
 */
#ifndef DYNAMO_EXPR_DECODED_H
#define DYNAMO_EXPR_DECODED_H

#include "core/expr/path.h"

/* The caller sets stored, which is NULL for an absent item, and zeros the
 * rest. */
typedef struct DecodedItem
{
	const Jsonb *stored;
	struct DecodedPath *paths;
	struct DecodedValue *values;
} DecodedItem;

/* Returns NULL if there is no such part.  The path must outlive the item. */
extern const Value *decoded_find(DecodedItem *item, const Path *path);

/* The rest take any value that outlives the item, such as the request's. */

/* Returns the bytes that a string or a binary value stands for. */
extern Str decoded_bytes(DecodedItem *item, const Value *value);

/* Returns a string's length in UTF-16 code units, as DynamoDB counts it. */
extern int decoded_length(DecodedItem *item, const Value *string);

extern bool decoded_list_has(DecodedItem *item, const Value *list,
							 const Value *element);

#endif
