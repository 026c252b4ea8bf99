/*
 * Steps through JSON that is too large to hold.
 *
 * This only finds where values end.  json_read() then parses and checks them.
 */
#ifndef DYNAMO_TRANSFER_FILES_JSON_STREAM_H
#define DYNAMO_TRANSFER_FILES_JSON_STREAM_H

#include "core/item/json.h"
#include "features/transfer/files/input.h"

/* Takes white space, and returns the next byte or EOF. */
extern int json_stream_next(Input *input);

/* Does this text come next, white space aside? */
extern bool json_stream_looks_like(Input *input, const char *text);

extern void json_stream_expect(Input *input, char punctuation);

extern Str json_stream_take_value(Input *input);
extern Json *json_stream_read_value(Input *input);

/*
 * Takes a top-level value into *text.  A malformed line ends at its newline.
 * If documents is true and the value is an object with an array as a member,
 * takes nothing and returns false.
 */
extern bool json_stream_take_line(Input *input, bool documents, Str *text);

#endif
