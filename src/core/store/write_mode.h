/* Marks the TTL sweep's deletions in the WAL, for streams to recognise. */
#ifndef DYNAMO_STORE_WRITE_MODE_H
#define DYNAMO_STORE_WRITE_MODE_H

#include "replication/origin.h"
#include "utils/relcache.h"

#include "core/table/table.h"

/*
 * PostgreSQL hands out replication origins from 1 upward, and SQL can assume
 * only one that has been handed out.
 */
#define ORIGIN_EXPIRY (DoNotReplicateId - 1)

extern void origin_init(void);

/*
 * Between these calls, the rows that this process deletes from the table count
 * as expired, unless a trigger deletes them.  An error ends the spell too.
 *
 * For a distributed table, the session's user must be its owner, and the calls
 * must follow nodes_begin_writing().
 */
extern void origin_begin_expiry(const Table *table);
extern void origin_end_expiry(const Table *table);

/* For the access method. */
extern bool origin_is_expiring(Relation partition);
extern bool origin_is_expiring_on_shard(Relation partition);

#endif
