/* Slows the API's writers while the index task is behind on their indexes. */
#ifndef DYNAMO_INDEX_PRESSURE_H
#define DYNAMO_INDEX_PRESSURE_H

#include "core/table/table.h"

extern void pressure_init(void);

/*
 * Waits until the table's indexes allow another write.  The wait counts as one
 * for a lock, so lock_timeout applies.
 */
extern void pressure_hold_back(const Table *table, int writes);

/*
 * The index task calls the first to allow only so many more writes, and the
 * second to lift that limit.
 */
extern void pressure_apply(int64 index_id, int allowance);
extern void pressure_release(int64 index_id);

#endif
