/* Requests that wait for a lock or a flush, while others are served. */
#ifndef DYNAMO_HTTP_PARKING_H
#define DYNAMO_HTTP_PARKING_H

#include "http/exchange.h"

/* Runs the request.  True if its reply may be sent now. */
extern bool parking_submit(Exchange *exchange);

/*
 * For each later call of the handler.  True if the request has yet to wait:
 * the connection is then suspended until its reply may be sent.
 */
extern bool parking_suspend(Exchange *exchange);

/* Moves the parked on.  Returns the milliseconds until next time, or -1. */
extern long parking_tend(void);

#endif
