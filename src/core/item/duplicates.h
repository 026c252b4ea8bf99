/* The error for a set that repeats a member. */
#ifndef DYNAMO_ITEM_DUPLICATES_H
#define DYNAMO_ITEM_DUPLICATES_H

#include "core/item/json.h"
#include "core/item/value.h"

/* The array holds the set's members as they were sent, each of them valid. */
extern NORETURN void duplicates_refuse(const Json *array, ValueType type);

#endif
