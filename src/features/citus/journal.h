/*
 * A distributed table's journal holds the changes that its indexes and its
 * stream have yet to see.
 *
 * The journal is colocated with the table and written in the writer's
 * transaction, so it moves with each shard.  The coordinator empties it: see
 * collect.c.  It belongs to the extension's owner, and outlives a dropped
 * table until it is empty.
 */
#ifndef DYNAMO_CITUS_JOURNAL_H
#define DYNAMO_CITUS_JOURNAL_H

#include "core/table/table.h"

/* Either item may be NULL. */
typedef struct JournalEntry
{
	int64 position;	 /* rises with each change to an item, on any node */
	int64 stream_id; /* an address: see relay_address() */
	bool expired;
	const Jsonb *old;
	const Jsonb *new;
} JournalEntry;

typedef struct JournalTaken
{
	int entries;
	int64 bytes; /* of their items */
	bool more;	 /* false if no other entries were seen */
} JournalTaken;

extern void journal_init(void);

/* Creates the journal as a plain table, which the caller then distributes. */
extern void journal_create(const Table *table);

extern void journal_drop(Oid journal);

/* Do a distributed table's writes leave changes to collect? */
static inline bool
table_keeps_journal(const Table *table)
{
	return table->streamed || table->has_destination ||
		   table->queued_indexes != NIL;
}

/*
 * Records a change, on the shard's node.  The caller need not set the entry's
 * position or stream.
 */
extern void journal_append(const Table *shard, Datum pk, JournalEntry entry);

/*
 * Inserts the entries appended so far.  The rows that they describe must
 * already be in their shards' PostgreSQL indexes.
 */
extern void journal_release(void);

/*
 * Removes a batch of entries, and returns them in order of position.  With any
 * entry come all of its item's earlier ones.
 */
extern List *journal_take(Oid journal, JournalTaken *taken);

/* Returns the bytes of the entries' items, plus an overhead for each entry. */
extern int64 journal_size(Oid journal, int overhead);

/*
 * Asks the shards over new connections, which is slow, but leaves any role
 * free to change the shards afterwards.  So it misses this transaction's own
 * entries, and must not be called if journal_is_being_altered().
 */
extern bool journal_is_empty(Oid journal);

/*
 * Waits until the entries committed so far have been collected.  Returns false
 * if the deadline, by monotonic_now(), comes first.
 */
extern bool journal_await(Oid journal, int64 deadline);

#endif
