/* Spreads a table and its global indexes over a Citus cluster. */
#ifndef DYNAMO_CITUS_DISTRIBUTE_H
#define DYNAMO_CITUS_DISTRIBUTE_H

#include "core/table/table.h"

/*
 * The caller holds AccessExclusiveLock, and trusts any code that is attached
 * to the relations.  beside and shard_count are as for sharding_distribute().
 * Returns the table, reloaded as a distributed one.
 */
extern Table *distribute_table(const Table *table, const char *beside,
							   int shard_count);

#endif
