/* Turns a write to an item into queued changes for the table's indexes. */
#ifndef DYNAMO_INDEX_CONSUMER_H
#define DYNAMO_INDEX_CONSUMER_H

#include "core/table/table.h"

/* Queues what the table's indexes need.  One of the items may be NULL. */
extern void index_queue_change(Table *table, const Jsonb *old,
							   const Jsonb *new);

/* Would index_queue_change() queue anything for these items? */
extern bool index_change_is_queued(const Table *table, const Jsonb *old,
								   const Jsonb *new);

#endif
