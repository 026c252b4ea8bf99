/* From the slot into the log.  Only the stream worker calls these. */
#ifndef DYNAMO_STREAM_DECODER_H
#define DYNAMO_STREAM_DECODER_H

#include "features/stream/stream.h"

/* An error ends the process, and the next one resumes at the stored position.
 */
extern void decoder_transact(void (*work)(void *context), void *context);

/* In a transaction.  Holds the slot until decoder_end(). */
extern void decoder_begin(void);

/*
 * Next, outside one: decodes what the log already has.  False if later changes
 * would be missed: see wal.h.
 */
extern bool decoder_reach_position(void);

/* Also outside one.  Puts all that has committed so far in the log. */
extern void decoder_catch_up(void (*on_records)(void));

/* In a transaction, for a stream that closed before the last catching up. */
extern void decoder_end_stream(const Stream *stream);

extern void decoder_end(void);

#endif
