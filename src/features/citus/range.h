/* Reads a distributed table's items in key order. */
#ifndef DYNAMO_CITUS_RANGE_H
#define DYNAMO_CITUS_RANGE_H

#include "core/store/range.h"

extern void shards_read_range(Table *table, RowRange range, RangeChunk blank);

#endif
