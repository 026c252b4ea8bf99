/* Gives each HTTP request its line in the request log. */
#ifndef DYNAMO_HTTP_REQUEST_LOG_H
#define DYNAMO_HTTP_REQUEST_LOG_H

#include "http/exchange.h"

/* A body up to this long is kept, and read again if the request is logged. */
#define REREAD_BODY_MAX_BYTES (64 * 1024)

/* Makes an HTTP worker log the requests that it still has when it exits. */
extern void request_log_init(void);

/* Call this as the first attempt starts, in its transaction. */
extern void request_log_begin(Exchange *exchange);

/* Call this after an attempt that has parsed the body. */
extern void request_log_note_body(Exchange *exchange, const Json *request,
								  bool has_failed);

/*
 * Call this once the reply is settled, or the client has left.  It raises no
 * error, and a second call does nothing.
 */
extern void request_log_end(Exchange *exchange);

#endif
