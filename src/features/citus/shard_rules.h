/*
 * The shard rules are what a shard's node must know of a distributed table's
 * definition.
 *
 * The rules are column defaults of the table's journal.  So Citus copies them
 * to any node that gets a shard, and changing them waits for the writers that
 * are using the old rules.
 */
#ifndef DYNAMO_CITUS_SHARD_RULES_H
#define DYNAMO_CITUS_SHARD_RULES_H

#include "utils/relcache.h"

#include "core/table/table.h"

/*
 * Returns the journal's name within dynamo_internal, given the name of the
 * table's relation.
 */
extern char *journal_name(const char *relation);

/* Returns the name of the table's journal, qualified and quoted. */
extern const char *journal_of(const Table *table);

/* Does nothing if before, which may be NULL, had the same rules. */
extern void shard_rules_publish(const Table *before, const Table *after);

/*
 * Tells the shards which stream their changes belong to from now on, or 0 for
 * none.
 */
extern void shard_rules_publish_stream(const Table *table, int64 stream_id);

/*
 * Loads the rules from a shard of the journal.  Returns false if there are
 * none yet, as while the shards are first filled.
 */
extern bool shard_rules_load(Table *table, Relation journal);

/* Returns the stream that the shard's changes belong to, or 0. */
extern int64 shard_rules_stream(const Table *shard);

#endif
