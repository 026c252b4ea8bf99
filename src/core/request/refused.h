/* DynamoDB's operations and members that we do not have. */
#ifndef DYNAMO_REQUEST_REFUSED_H
#define DYNAMO_REQUEST_REFUSED_H

#include "core/util/compat.h"
#include "core/util/str.h"

/* Raises UnknownOperationException, with the reason if there is one. */
extern NORETURN void refuse_operation(Str name);

/* Does DynamoDB's operation have a member of this name that ours lacks? */
extern bool member_is_refused(const char *operation, Str name);

#endif
