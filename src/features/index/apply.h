/* Applies queued changes to a global index, or to item collection sizes. */
#ifndef DYNAMO_INDEX_APPLY_H
#define DYNAMO_INDEX_APPLY_H

#include "core/table/index_definition.h"

/*
 * The caller holds queue_lock() on the index, and has read the changes with
 * the active snapshot.  Returns how many of the changes, counting from the
 * first, there was time to apply.
 */
extern int index_apply(Table *table, const SecondaryIndex *index,
					   List *changes);

#endif
