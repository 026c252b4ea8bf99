/* How the running request is read, and how its errors are worded. */
#include "postgres.h"

#include "core/util/dialect.h"

Dialect *current_dialect = &(Dialect){0};
