/* DynamoDB's operations that we do not have. */
#ifndef DYNAMO_REQUEST_REFUSED_H
#define DYNAMO_REQUEST_REFUSED_H

#include "core/util/compat.h"
#include "core/util/str.h"

/* Raises UnknownOperationException, with the reason if there is one. */
extern NORETURN void refuse_operation(Str name);

#endif
