/* Compressed requests and replies. */
#ifndef DYNAMO_HTTP_GZIP_H
#define DYNAMO_HTTP_GZIP_H

#include "http/exchange.h"

/*
 * Returns the body, decoded as its Content-Encoding says, or raises an
 * exception.
 */
extern Str gzip_decode_body(const Exchange *exchange);

/* Compresses the reply, if the client accepts that and it is worth it. */
extern void gzip_encode_reply(Exchange *exchange);

#endif
