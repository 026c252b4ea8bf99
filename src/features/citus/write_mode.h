/* Carries a writer's WriteMode to the nodes that hold the shards. */
#ifndef DYNAMO_CITUS_WRITE_MODE_H
#define DYNAMO_CITUS_WRITE_MODE_H

#include "core/table/distribution.h"

extern void shard_write_modes_init(void);

/* For an expiry, the session's user must be the table's owner. */
extern void shard_write_mode_pass(WriteMode mode, bool on);

/* These run on the shard's node. */
extern bool shard_write_mode_is_on(WriteMode mode);
extern bool shard_row_is_expiring(Relation partition);

#endif
