/* Applies queued changes to a global index, or to item collection sizes. */
#ifndef DYNAMO_INDEX_APPLY_H
#define DYNAMO_INDEX_APPLY_H

#include "core/table/index_definition.h"

/*
 * The caller holds the lock of the changes' lane, and has read them with the
 * active snapshot.  Returns how many of them, counting from the first, there
 * was time to apply before the deadline, by monotonic_now().
 */
extern int index_apply(Table *table, const SecondaryIndex *index,
					   List *changes, int64 deadline);

#endif
