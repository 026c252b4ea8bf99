/*
 * Decodes the slot into the log.  Only the stream task calls these functions.
 */
#ifndef DYNAMO_STREAM_DECODER_H
#define DYNAMO_STREAM_DECODER_H

#include "features/stream/stream.h"

/*
 * Runs work in a transaction.  An error ends the process, and the next process
 * resumes at the stored position.
 */
extern void decoder_transact(void (*work)(void *context), void *context);

/* Acquires the slot until decoder_end().  Call this in a transaction. */
extern void decoder_begin(void);

/*
 * Decodes up to the stored position.  Call this after decoder_begin(), outside
 * a transaction.  Returns false if later changes would be missed: see wal.h.
 */
extern bool decoder_reach_position(void);

/*
 * Puts all changes committed so far in the log.  Call this outside a
 * transaction.
 */
extern void decoder_catch_up(void (*on_records)(void));

/*
 * Ends a stream that was closed before the last decoder_catch_up().  Call this
 * in a transaction.
 */
extern void decoder_end_stream(const Stream *stream);

extern void decoder_end(void);

#endif
