/*
 * What a shard's node must know of a distributed table's definition.
 *
 * The rules are column defaults of the table's journal.  So Citus copies them
 * to any node that gets a shard, and changing them waits for the writers that
 * went by the old ones.
 */
#ifndef DYNAMO_CITUS_SHARD_RULES_H
#define DYNAMO_CITUS_SHARD_RULES_H

#include "utils/relcache.h"

#include "core/table/table.h"

/* In dynamo_internal.  relation is the name of the table's relation. */
extern char *journal_name(const char *relation);

/* The same, qualified and quoted. */
extern const char *journal_of(const Table *table);

/* Does nothing if before, which may be NULL, had the same rules. */
extern void shard_rules_publish(const Table *before, const Table *after);

/* The stream that changes belong to from now on, or 0. */
extern void shard_rules_publish_stream(const Table *table, int64 stream_id);

/* From a shard of the journal.  False while the shards are first filled. */
extern bool shard_rules_load(Table *table, Relation journal);

/* Returns the stream that the shard's changes belong to, or 0. */
extern int64 shard_rules_stream(const Table *shard);

#endif
