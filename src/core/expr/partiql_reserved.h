/* The words that a PartiQL statement may not use as names without quotes. */
#ifndef DYNAMO_EXPR_PARTIQL_RESERVED_H
#define DYNAMO_EXPR_PARTIQL_RESERVED_H

#include "core/util/str.h"

/* Ignores case. */
extern bool partiql_is_reserved(Str word);

#endif
