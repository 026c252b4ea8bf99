/* Requests that wait for an executor, a lock or a flush, while others are
 * served. */
#ifndef DYNAMO_HTTP_PARKING_H
#define DYNAMO_HTTP_PARKING_H

#include "http/exchange.h"

/* Admits the request, and runs it if it is short.  Returns true if its reply
 * may be sent now. */
extern bool parking_submit(Exchange *exchange);

/*
 * Call this in each later call of the handler.  Returns true if the request
 * still has to wait: the connection is then suspended until its reply may be
 * sent.
 */
extern bool parking_suspend(Exchange *exchange);

/*
 * Moves parked requests along, or times them out.  Returns the milliseconds
 * until the next call is due, or -1 for never.
 */
extern long parking_advance(void);

#endif
