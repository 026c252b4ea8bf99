/* Reads a secondary index in key order, as the current user. */
#ifndef DYNAMO_INDEX_READ_H
#define DYNAMO_INDEX_READ_H

#include "core/expr/expressions.h"
#include "core/store/range.h"
#include "core/table/index_definition.h"

extern RowSource index_source(const Table *table, const SecondaryIndex *index);

/*
 * The key must have usable values for the key attributes of both the index and
 * the table.
 */
extern Position index_position(const Table *table, const SecondaryIndex *index,
							   const Value *key);

extern void index_bounds(RowRange *range, const SecondaryIndex *index,
						 const KeyRange *keys);

/*
 * Lets a global index catch up with earlier writes.  Call it before the read
 * takes its snapshot.  The list has each Query's KeyRange, or is NIL for a
 * Scan.
 */
extern void index_await_writes(const Table *table, const SecondaryIndex *index,
							   const List *ranges);

/* Visits the entries of a global index, or the whole items of a local one. */
extern void index_read_range(Table *table, const SecondaryIndex *index,
							 const RowRange *range, ItemVisitor visit,
							 void *context);

#endif
