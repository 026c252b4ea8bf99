/* Has Citus distribute the relations behind a table. */
#ifndef DYNAMO_CITUS_SHARDING_H
#define DYNAMO_CITUS_SHARDING_H

#include "core/table/index_definition.h"

/*
 * Distributes a relation by pk, and empties its copy on the coordinator.
 * beside is the relation to colocate it with; without one, shard_count may be
 * 0 for Citus's default.  Users' code on the relation runs as the extension's
 * owner.
 */
extern void sharding_distribute(const char *relation, const char *beside,
								int shard_count);
extern bool sharding_is_running(void);
extern void sharding_distribute_index(const Table *table,
									  const SecondaryIndex *index);

#endif
