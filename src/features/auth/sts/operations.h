/* STS's operations, which only the HTTP front end serves. */
#ifndef DYNAMO_STS_OPERATIONS_H
#define DYNAMO_STS_OPERATIONS_H

#include "core/request/operation.h"

/* This one is not signed, and runs as no role. */
extern const Operation op_assume_role_with_web_identity;
extern const Operation op_get_caller_identity;

/* Raises an error if there is none of that name. */
extern const Operation *sts_find_operation(Str name);

extern Json *sts_run(const Operation *operation, const Json *request);

/* Returns the name in a role's ARN, or an empty string if it is not one. */
extern Str sts_role_name(Str arn);

#endif
