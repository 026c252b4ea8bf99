/*
 * Stores an update's old image as its difference from the new one.
 *
 * Most updates change few of an item's attributes.  A delta is the
 * old image with JSON's null in place of each attribute that the new image has
 * too.  No attribute of an item is a bare null, so a whole image is a delta of
 * itself, and the log needs no flag.
 */
#ifndef DYNAMO_STREAM_DELTA_H
#define DYNAMO_STREAM_DELTA_H

#include "utils/jsonb.h"

/* Returns NULL if the delta would take more than max_bytes. */
extern const Jsonb *delta_make(const Jsonb *old, const Jsonb *new,
							   Size max_bytes);

/* Returns the whole old image. */
extern const Jsonb *delta_apply(const Jsonb *delta, const Jsonb *new);

#endif
