/* How the running request's errors are worded. */
#include "postgres.h"

#include "core/util/dialect.h"

Dialect *current_dialect = &(Dialect){0};
