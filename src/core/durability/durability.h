/*
 * How far the WAL must be safe before a reply may be sent, or SQL may read.
 *
 * HTTP workers commit without waiting for the flush, so a read can see a
 * commit that a crash would undo.  Its reply waits for the last commit that it
 * could have seen.  Without an endpoint, nothing is tracked.
 */
#ifndef DYNAMO_DURABILITY_DURABILITY_H
#define DYNAMO_DURABILITY_DURABILITY_H

#include "access/xlogdefs.h"

#include "core/item/key.h"

extern void durability_init(void);
extern bool durability_is_tracked(void);

/* Flushing this far covers every commit so far. */
extern XLogRecPtr durability_end_of_wal(void);

/* Adds a record that does nothing, and returns its end. */
extern XLogRecPtr durability_extend_wal(void);

/* For any transaction.  Equal keys must have equal hashes. */
extern void durability_note_write(uint32 key_hash);
extern void durability_note_write_of_all(void);
extern void durability_note_read(uint32 key_hash);
extern void durability_note_read_of_all(void);

/* For an HTTP request that writes a table other than ours. */
extern void durability_note_write_of_relation(Oid relid);

/* Is this an HTTP worker? */
extern bool durability_commits_early(void);

/*
 * Might an HTTP commit be visible and not yet durable?  This takes no lock.
 * It is false in our own workers, which show what they have read only through
 * a reply that waits, or a synchronous commit.
 */
extern bool durability_is_pending(void);

/*
 * For a process in which that is true.  These flush the HTTP commits so far,
 * or those that concern a key or a relation, and wait for the synchronous
 * standbys to have them.  They raise an error if that takes too long.
 */
extern void durability_await_all(void);
extern void durability_await_key(uint32 key_hash);
extern void durability_await_relation(Oid relid);

/* The reply would be wrong if another server had taken over. */
extern void durability_note_need_of_leader(void);

/*
 * For SQL, which has no reply to hold back.  Waits as above for a round trip
 * to the synchronous standbys, if there are any.
 */
extern void durability_prove_leadership(void);

/* For an HTTP worker, once, and then around each request. */
extern void durability_subscribe(int worker);
extern void durability_begin(void);
extern XLogRecPtr durability_needed(void);

/*
 * The position may be past the end of the WAL.  Subscribers' latches are set
 * whenever the durable position moves.
 */
extern void durability_request(XLogRecPtr position);
extern XLogRecPtr durability_reached(void);

/*
 * Returns only once the synchronous standbys, if any, have flushed this far.
 * For a worker with synchronous_commit on; it may reload the settings.
 */
extern void durability_await_standbys(XLogRecPtr position);

/* For the flusher. */
extern void durability_serve(void);
extern XLogRecPtr durability_requested(void);
extern void durability_publish(XLogRecPtr position);

#endif
