/*
 * The stored form of strings.
 *
 * DynamoDB allows U+0000 anywhere; text and jsonb do not.  So U+0000 is stored
 * as U+0001 U+0001, and U+0001 as U+0001 U+0002, which keeps order and
 * prefixes.  Every Str inside the engine is in this form.
 */
#ifndef DYNAMO_ITEM_ESCAPE_H
#define DYNAMO_ITEM_ESCAPE_H

#include "core/util/str.h"

#define ESCAPE_BYTE '\001'

/* Refuses text with a U+0001 that starts no escape. */
extern void escape_check(Str stored);

extern int escape_original_length(Str stored);
extern Str escape_encode(Str original);
extern Str escape_decode(Str stored);

#endif
