/* Compressed requests and replies. */
#ifndef DYNAMO_HTTP_COMPRESSION_H
#define DYNAMO_HTTP_COMPRESSION_H

#include "http/exchange.h"

/*
 * Returns the body, decoded as its Content-Encoding says, or raises an
 * exception.
 */
extern Str compression_decode_body(const Exchange *exchange);

/* Compresses the reply, if the client accepts that and it is worth it. */
extern void compression_encode_reply(Exchange *exchange);

/* Returns the name that Content-Encoding has for it. */
extern const char *compression_name(Compression compression);

#endif
