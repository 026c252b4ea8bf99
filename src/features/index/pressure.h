/* Slows the API's writers while the worker is behind on their indexes. */
#ifndef DYNAMO_INDEX_PRESSURE_H
#define DYNAMO_INDEX_PRESSURE_H

#include "core/table/table.h"

extern void pressure_init(void);

/* For a writer.  Waits as for a lock, so lock_timeout applies. */
extern void pressure_admit(const Table *table);

/* For the worker: lets just so many writes through, or else any number. */
extern void pressure_apply(int64 index_id, int allowance);
extern void pressure_release(int64 index_id);

#endif
