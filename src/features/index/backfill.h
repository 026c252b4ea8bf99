/* Fills a new global index from the items that its table already has. */
#ifndef DYNAMO_INDEX_BACKFILL_H
#define DYNAMO_INDEX_BACKFILL_H

#include "core/table/index_definition.h"

/* Call it in the transaction that adds the index. */
extern void backfill_start(const SecondaryIndex *index);

/* Does the latest snapshot show a backfill that has not ended? */
extern bool backfill_is_queued(int64 index_id);

/*
 * Takes one step, in a transaction that does nothing else.  Returns false if
 * other batches hold every lane that has a step left.
 */
extern bool backfill_step(Table *table, const SecondaryIndex *index,
						  int64 deadline);

#endif
