/* The words that an expression may not use as attribute names. */
#ifndef DYNAMO_EXPR_RESERVED_H
#define DYNAMO_EXPR_RESERVED_H

#include "core/util/str.h"

/* Ignores case. */
extern bool word_is_reserved(Str word);

#endif
