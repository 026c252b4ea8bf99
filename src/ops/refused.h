/* DynamoDB's operations that we do not have. */
#ifndef DYNAMO_REFUSED_H
#define DYNAMO_REFUSED_H

#include "base/exception.h"

/* Raises UnknownOperationException, with the reason if there is one. */
extern NORETURN void refuse_operation(Str name);

#endif
