/*
 * The database's replication slot, and how far it has been read.
 *
 * The stream worker makes and drops the slot, under an exclusive lock. Whoever
 * opens a stream shares that lock until commit.  A cluster manager may make
 * one of the same name, which the worker replaces.
 */
#ifndef DYNAMO_STREAM_SLOT_H
#define DYNAMO_STREAM_SLOT_H

#include "replication/logical.h"

extern char *slot_name(Oid database);

/* Refuses, naming the setting, if the server cannot give us a slot. */
extern void slot_check_server(void);

/*
 * Has the slot made, if need be, and keeps it until the transaction ends.
 * Call it before writing anything or taking an exclusive lock.
 */
extern void slot_require(void);

/* The same without waiting or asking for one.  False if it is not ready. */
extern bool slot_try_keep(void);

extern void slot_lock(void);
extern bool slot_try_lock(void);

extern bool slot_is_idle(Oid database); /* exists, and nobody is reading it */
extern int slot_index_if_active(void);	/* or -1 */

/* Could streams go on from this slot, after a promotion or a restart? */
extern bool slot_is_ready(void);

/*
 * Where decoding must resume: all that committed before is in the log.
 * InvalidXLogRecPtr if the slot cannot give what came after.
 */
extern XLogRecPtr slot_resume_position(void);
extern bool slot_has_position(void); /* even if it cannot resume there */
extern void slot_store_position(XLogRecPtr from, XLogRecPtr to);

/* These need the exclusive lock.  The first waits for running writers. */
extern void slot_create(void);
extern void slot_drop(void);

/* Acquires the slot.  The context is in the current memory context. */
extern LogicalDecodingContext *slot_begin_decoding(XLogRecPtr position);

/* Stops another database's worker, and waits until it has let go. */
extern void slot_evict_worker(Oid database);

#endif
