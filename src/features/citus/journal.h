/*
 * A distributed table's journal: the changes that its indexes and its stream
 * have yet to see.
 *
 * It is colocated with the table and written in the writer's transaction, so
 * it moves with each shard.  The coordinator empties it: see
 * features/citus/collect.c. It belongs to the extension's owner, and outlives
 * the table until then.
 */
#ifndef DYNAMO_CITUS_JOURNAL_H
#define DYNAMO_CITUS_JOURNAL_H

#include "core/table/table.h"

/* Either item may be NULL. */
typedef struct JournalEntry
{
	int64 position; /* rises with each change to an item, on any node */
	int64 stream_id;
	bool expired;
	const Jsonb *old;
	const Jsonb *new;
} JournalEntry;

extern void journal_init(void);

/* As a plain table, yet to be distributed. */
extern void journal_create(const Table *table);

extern void journal_drop(Oid journal);

/* Do a distributed table's writes leave changes to collect? */
static inline bool
table_keeps_journal(const Table *table)
{
	return table->streamed || table->queued_indexes != NIL;
}

/* On a shard's node.  It sets the position and the stream. */
extern void journal_append(const Table *shard, Datum pk, JournalEntry entry);

/* Inserts the entries appended so far.  Their rows must be in the indexes. */
extern void journal_release(void);

/*
 * Removes a batch of entries, and returns them by position.  With any entry
 * come all of its item's earlier ones.  *more is false if it saw no others.
 */
extern List *journal_take(Oid journal, bool *more);

/*
 * It asks over new connections, which is slow, but leaves any role free to
 * change the shards.  So it misses our own entries, and must not follow
 * journal_is_being_altered().
 */
extern bool journal_is_empty(Oid journal);

/*
 * Waits until the entries committed so far have been collected.  False if the
 * deadline, of monotonic_now(), comes first.
 */
extern bool journal_await(Oid journal, int64 deadline);

#endif
