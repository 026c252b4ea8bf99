/* The words that an expression may not use as attribute names. */
#ifndef DYNAMO_EXPR_RESERVED_H
#define DYNAMO_EXPR_RESERVED_H

#include "core/util/str.h"

#define RESERVED_MAX_BYTES 17

/* Ignores case. */
extern bool word_is_reserved(Str word);

/* Does the same for another list of words, in capitals and strcmp() order. */
extern bool word_is_among(Str word,
						  const char (*sorted)[RESERVED_MAX_BYTES + 1],
						  int count);

#endif
