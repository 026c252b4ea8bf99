/* Reads DynamoDB's typed JSON, such as {"N": "1.50"}, as users send it. */
#ifndef DYNAMO_ITEM_TYPED_H
#define DYNAMO_ITEM_TYPED_H

#include "core/item/json.h"
#include "core/item/value.h"

/*
 * All of these check the whole input, and raise DynamoDB's errors.  They stop
 * building values once the input is sure to be too large.
 */

/* Refuses an item that is far too large.  The caller checks the exact size. */
extern const Value *typed_parse_item(const Json *json);

/* Where the function above would refuse the item, this returns NULL. */
extern const Value *typed_try_parse_item(const Json *json);

/* A map far too large for a key becomes an empty one, which fits no schema. */
extern const Value *typed_parse_key(const Json *json);

/* Subtracts the value's size, and returns NULL if that leaves less than 0. */
extern const Value *typed_parse_within(const Json *json, int64 *bytes_left);

/* The same for a placeholder's value, which may be one level deeper. */
extern const Value *typed_parse_operand(const Json *json, int64 *bytes_left);

/*
 * Returns a lower bound on the size of all the typed values anywhere in the
 * JSON, which need not be valid.  A caller with many values to parse can so
 * refuse them before it builds the first.
 */
extern int64 typed_min_size(const Json *json);

/* These two have no limit on size, for SQL functions that store nothing. */
extern const Value *typed_parse_value(const Json *json);
extern const Value *typed_parse_map(const Json *json);

/*
 * Removes whatever stands beside a type, at any depth of a value that need not
 * be valid.  The functions above would refuse it.
 */
extern void typed_drop_unknown_members(Json *value);

extern NORETURN void item_too_large(void);

/* For names and values that come by way of an expression. */
extern void attribute_name_check(Str name);
extern NORETURN void item_too_deep(void);

#endif
