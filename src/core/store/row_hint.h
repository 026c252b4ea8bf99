/* Remembers where in shared buffers the rows of recently used keys are. */
#ifndef DYNAMO_STORE_ROW_HINT_H
#define DYNAMO_STORE_ROW_HINT_H

#include "executor/tuptable.h"
#include "utils/snapshot.h"

#include "core/table/keys.h"

/* A key's place among the hints. */
typedef struct RowHint
{
	pg_atomic_uint64 *entry;
	uint64 signature;
} RowHint;

extern void row_hints_init(void);

extern RowHint row_hint_for(Relation partition, const Key *key);

/*
 * Stores in the slot the visible row that the hint leads to, or returns false.
 * The row may be another key's, so the caller must check.
 */
extern bool row_hint_follow(RowHint hint, Relation partition,
							Snapshot snapshot, TupleTableSlot *row);

/* root is what the primary key holds for the row, which is in the slot. */
extern void row_hint_set(RowHint hint, const ItemPointerData *root,
						 const TupleTableSlot *row);

#endif
