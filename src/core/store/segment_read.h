/* Reads one segment of a local table, under its grants and policies. */
#ifndef DYNAMO_STORE_SEGMENT_READ_H
#define DYNAMO_STORE_SEGMENT_READ_H

#include "core/store/range.h"

/*
 * Reads the whole range as the current user.  Returns false, having visited
 * nothing, if the caller should read it with one SQL statement instead.
 */
extern bool segment_read(Table *table, const RowRange *range,
						 RangeChunk *whole);

#endif
