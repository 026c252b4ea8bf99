/* Turns a key condition into the bounds of an index scan. */
#ifndef DYNAMO_STORE_BOUNDS_H
#define DYNAMO_STORE_BOUNDS_H

#include "core/expr/expressions.h"
#include "core/store/range.h"

static inline int
range_operand_count(RangeOperator range)
{
	return range == RANGE_BETWEEN ? 2 : range != RANGE_NONE;
}

/* Sets the range's bounds on a table's own key columns. */
extern void bounds_for_table(RowRange *range, const KeyRange *keys);

/* Returns the upper bound for the byte strings that start with prefix. */
extern Bound bound_after_bytes(Str prefix);

#endif
