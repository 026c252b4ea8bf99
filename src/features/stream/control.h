/* Turns streams on and off, and ends them. */
#ifndef DYNAMO_STREAM_CONTROL_H
#define DYNAMO_STREAM_CONTROL_H

#include "core/table/table.h"
#include "features/stream/stream.h"

/* For a restored table, so that opening its stream needs no strong lock. */
extern void control_prepare(const Table *table);

/*
 * Opens the stream that the table's definition asks for, unless it is open.
 * The caller has kept the slot, and has locked out the table's writers.
 */
extern void control_open(const Table *table);

/* Closes the table's stream, which its definition no longer asks for. */
extern void control_close(const Table *table);

/* For a table that has just been distributed. */
extern void control_distribute(const Table *table);

/* The table is about to lose its relation, or only a partition. */
extern void control_forget(const Table *table, bool wholly);

/* For the worker.  last is the ordinal of the last record. */
extern void control_end(const Stream *stream, int64 last);
extern void control_break(const Stream *stream, int64 last, const char *why);

/* Is it open, although its table has gone? */
extern bool control_is_orphan(const Stream *stream);

/* The names of the tables whose definitions ask for a stream. */
extern List *control_streamed_tables(void);

#endif
