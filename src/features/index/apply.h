/* Carries out the queue's tasks. */
#ifndef DYNAMO_INDEX_APPLY_H
#define DYNAMO_INDEX_APPLY_H

#include "core/table/index_definition.h"

/*
 * The caller holds the index's lock, and read the tasks with the active
 * snapshot.  Returns how many of them, from the first on, it had time for.
 */
extern int index_apply(Table *table, const SecondaryIndex *index, List *tasks);

#endif
