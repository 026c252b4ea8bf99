/* A partition that is a Citus shard, on the node that holds it. */
#ifndef DYNAMO_CITUS_SHARD_H
#define DYNAMO_CITUS_SHARD_H

#include "utils/relcache.h"

#include "core/table/table.h"

extern void shards_init(void);

/*
 * The table that a partition is part of or, for a shard, its rules.  NULL for
 * rows that have been written before, and are being restored or moved.
 */
extern Table *table_being_written(Relation partition);

/* The distributed table that a partition is a shard of, or InvalidOid. */
extern Oid shard_table(Oid partition);

#endif
