/*
 * Key values as bytes that sort in DynamoDB's order.
 *
 * No value's bytes start with another's, so several values can be joined into
 * one key, which sorts by the first and then by the next.  Indexes store these
 * bytes: changing them changes the stored format.
 */
#ifndef DYNAMO_ITEM_ORDERED_H
#define DYNAMO_ITEM_ORDERED_H

#include "lib/stringinfo.h"

#include "core/item/value.h"

/* The value's type is S, N or B. */
extern void ordered_append(StringInfo bytes, const Value *value);

/* What the bytes of every S or B that begins with this one start with. */
extern void ordered_append_prefix(StringInfo bytes, const Value *value);

/*
 * If more than limit bytes follow start, replaces the excess with a digest.
 * Unequal keys stay unequal, but those that share limit bytes lose their
 * order.
 */
extern void ordered_shorten(StringInfo bytes, int start, int limit);

#endif
