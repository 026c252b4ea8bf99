/* Compressed requests and replies. */
#ifndef DYNAMO_HTTP_GZIP_H
#define DYNAMO_HTTP_GZIP_H

#include "http/exchange.h"

/* The body as its Content-Encoding gives it, or an exception. */
extern Str gzip_decode_body(const Exchange *exchange);

/* Compresses the reply, if the client accepts that and it is worth it. */
extern void gzip_encode_reply(Exchange *exchange);

#endif
