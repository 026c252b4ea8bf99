/* Reads DynamoDB's typed JSON, such as {"N": "1.50"}, as users send it. */
#ifndef DYNAMO_ITEM_TYPED_H
#define DYNAMO_ITEM_TYPED_H

#include "core/item/json.h"
#include "core/item/value.h"

/* These check everything but size, and raise DynamoDB's errors. */
extern const Value *typed_parse_value(const Json *json);
extern const Value *typed_parse_item(const Json *json);

/* For names and values that come by way of an expression. */
extern void attribute_name_check(Str name);
extern NORETURN void item_too_deep(void);

#endif
