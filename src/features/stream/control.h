/* Turns streams on and off, and ends them. */
#ifndef DYNAMO_STREAM_CONTROL_H
#define DYNAMO_STREAM_CONTROL_H

#include "core/table/table.h"
#include "features/stream/stream.h"

/*
 * Sets a restored table's replica identity now, so that opening its stream
 * later needs no strong lock.
 */
extern void control_prepare(const Table *table);

/*
 * Locks out those who write to a partition directly, and so do not wait for
 * the AccessExclusiveLock that the caller has on the table.
 */
extern void control_await_writers(const Table *table);

/*
 * Opens the stream that the table's definition asks for, unless it is open.
 * The caller holds the slot's shared lock (see slot_require()), and has locked
 * out the table's writers.
 */
extern void control_open(const Table *table);

/* Closes the table's stream, which its definition no longer asks for. */
extern void control_close(const Table *table);

/*
 * Opens a private stream with both images, and returns its id.  The caller has
 * the same duties as for control_open().  Nothing reopens a private stream
 * after a break or a restore.
 */
extern int64 control_open_private(const Table *table);

/* Closes the table's private stream, if one is open. */
extern void control_close_private(const Table *table);

/* Must the table's changes reach the log, for either kind of stream? */
extern bool control_captures(const Table *table);

/* Passes the table's FULL or DEFAULT to its partitions, unless captured. */
extern void control_align_identity(const Table *table);

/* Makes the streams of a newly distributed table read from its journal. */
extern void control_distribute(const Table *table);

/*
 * Closes the streams of a table that is being dropped.  wholly is false if
 * only a partition is being dropped.
 */
extern void control_forget(const Table *table, bool wholly);

/* The stream task calls these.  last is the ordinal of the last record. */
extern void control_end(const Stream *stream, int64 last);
extern void control_break(const Stream *stream, int64 last, const char *why);

/* Returns whether the stream is still open although its table is gone. */
extern bool control_is_orphan(const Stream *stream);

/* Returns the names of the tables whose definitions ask for a stream. */
extern List *control_streamed_tables(void);

#endif
