/*
 * The database's replication slot, and how far it has been read.
 *
 * The stream task makes and drops the slot, under an exclusive lock.  Whoever
 * opens a stream shares that lock until commit.  A cluster manager may make a
 * slot of the same name, which the stream task replaces.
 */
#ifndef DYNAMO_STREAM_SLOT_H
#define DYNAMO_STREAM_SLOT_H

#include "replication/logical.h"

extern char *slot_name(Oid database);

/*
 * Raises an error that names the setting at fault if the server cannot provide
 * a slot.
 */
extern void slot_check_server(void);

/*
 * Has the stream task make the slot, if need be, and keeps the slot from being
 * dropped until the transaction ends.  Call this before writing anything or
 * taking an exclusive lock.
 */
extern void slot_require(void);

/* Like slot_require(), but returns false at once if the slot is not ready. */
extern bool slot_try_keep(void);

extern void slot_lock(void);
extern bool slot_try_lock(void);

/* Returns whether the slot exists and nobody is reading it. */
extern bool slot_is_idle(Oid database);

/* Returns how much WAL follows the slot's confirmed position. */
extern int64 slot_unconfirmed_bytes(void);

/* Logs a warning if the slot keeps more WAL than max_wal_size. */
extern void slot_warn_of_retained_wal(void);

/* Returns the slot's index if it is usable and being read, or else -1. */
extern int slot_index_if_active(void);

/*
 * Returns whether streams could continue from this slot after a promotion or a
 * restart.
 */
extern bool slot_is_ready(void);

/*
 * Returns where decoding must resume: all that committed earlier is in the
 * log.  Returns InvalidXLogRecPtr if the slot cannot give the later changes.
 */
extern XLogRecPtr slot_resume_position(void);

/*
 * Returns whether a position is stored, even one that the slot cannot serve.
 */
extern bool slot_has_position(void);

extern void slot_store_position(XLogRecPtr from, XLogRecPtr to);

/*
 * These need the exclusive lock from slot_lock().  slot_create() waits for
 * running transactions that have written.
 */
extern void slot_create(void);
extern void slot_drop(void);

/*
 * Acquires the slot, and returns a decoding context that is allocated in the
 * current memory context.
 */
extern LogicalDecodingContext *slot_begin_decoding(XLogRecPtr position);

/*
 * Stops another database's stream worker, and waits until it has released the
 * slot or the deadline has come.
 */
extern void slot_evict_worker(Oid database, int64 deadline);

#endif
