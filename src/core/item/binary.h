/* Binary values, which items hold as canonical base64. */
#ifndef DYNAMO_ITEM_BINARY_H
#define DYNAMO_ITEM_BINARY_H

#include "core/util/str.h"

extern Str binary_to_base64(Str bytes);

/* Raises SerializationException unless the text is base64. */
extern Str binary_from_base64(Str base64);

/* These two take canonical base64, and answer for the bytes it stands for. */
extern int binary_length(Str base64);
extern int binary_compare(Str a, Str b);

/* To and from a text or bytea value, which have one layout.  Both copy. */
extern Datum bytes_to_datum(Str bytes);
extern Str bytes_from_datum(Datum value);

#endif
