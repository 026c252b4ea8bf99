/* An HTTP worker's own attempts at a request. */
#ifndef DYNAMO_HTTP_ATTEMPT_H
#define DYNAMO_HTTP_ATTEMPT_H

#include "http/exchange.h"

extern void attempt_init(void);

/*
 * Admits the request, and runs it if it is short.  If that leaves it without a
 * reply, it has met a lock or else needs an executor.  This raises no error.
 */
extern void attempt_fast_path(Exchange *exchange);

/*
 * Runs an admitted request however long it takes, because there is no
 * executor.  It still gives up at a lock, or at a user's code.
 */
extern void attempt_without_executor(Exchange *exchange);

#endif
