/*
 * How far the WAL must be safe before a reply may be sent, or SQL may read.
 *
 * HTTP workers commit without waiting for the flush, so a read can see a
 * commit that a crash would undo.  The read's reply therefore waits for the
 * last commit that it could have seen.  Nothing is tracked unless the HTTP
 * endpoint is on.
 */
#ifndef DYNAMO_DURABILITY_DURABILITY_H
#define DYNAMO_DURABILITY_DURABILITY_H

#include "access/xlogdefs.h"

#include "core/item/key.h"

extern void durability_init(void);
extern bool durability_is_tracked(void);

/* Returns a WAL position that covers every commit so far. */
extern XLogRecPtr durability_end_of_wal(void);

/* Adds a record that does nothing, and returns its end. */
extern XLogRecPtr durability_extend_wal(void);

/*
 * Any transaction calls these to record the keys that it writes and reads.
 * Equal keys must have equal hashes.
 */
extern void durability_note_write(uint32 key_hash);
extern void durability_note_write_of_all(void);
extern void durability_note_read(uint32 key_hash);
extern void durability_note_read_of_all(void);

/*
 * Records that an HTTP request wrote a relation that is not a DynamoDB table.
 */
extern void durability_note_write_of_relation(Oid relid);

/* HTTP workers and executors commit before the flush, and get true. */
extern bool durability_commits_early(void);

/*
 * Returns true if an HTTP commit may be visible and not yet durable.  Takes no
 * lock.  Always returns false in the extension's background workers, which
 * reveal what they read only through a reply that waits or a synchronous
 * commit.
 */
extern bool durability_is_pending(void);

/*
 * Call these only if durability_is_pending().  They flush the HTTP commits so
 * far, or those that concern a key or a relation, and wait for the synchronous
 * standbys to have them.  They raise an error if the wait takes too long.
 */
extern void durability_await_all(void);
extern void durability_await_key(uint32 key_hash);
extern void durability_await_relation(Oid relid);

/* Records that the reply would be wrong if another server had taken over. */
extern void durability_note_need_of_leader(void);

/*
 * Waits for a round trip to the synchronous standbys, if there are any, and
 * raises an error if that takes too long.  This is for SQL, which has no reply
 * to hold back.
 */
extern void durability_prove_leadership(void);

/*
 * An executor calls durability_join() once, and an HTTP worker calls
 * durability_subscribe() instead.  Both call the other two before and after
 * each request.  durability_needed() returns the position that must be durable
 * before the reply is sent.
 */
extern void durability_join(void);
extern void durability_subscribe(int worker);
extern void durability_begin(void);
extern XLogRecPtr durability_needed(void);

/*
 * Asks the flusher to make a position durable, even one past the end of the
 * WAL.  Subscribers' latches are set whenever durability_reached() advances.
 */
extern void durability_request(XLogRecPtr position);
extern XLogRecPtr durability_reached(void);

/* Only the flusher calls these. */
extern void durability_serve(void);
extern XLogRecPtr durability_requested(void);
extern void durability_publish(XLogRecPtr position);

#endif
