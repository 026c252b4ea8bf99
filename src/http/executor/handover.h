/* An HTTP worker's side of running a request in an executor. */
#ifndef DYNAMO_HTTP_EXECUTOR_HANDOVER_H
#define DYNAMO_HTTP_EXECUTOR_HANDOVER_H

#include "http/exchange.h"

/*
 * Returns false if the worker must run the request itself: it has not been
 * admitted, or there is no executor and it is not known to need one.
 */
extern bool handover_is_possible(const Exchange *exchange);

/*
 * Queues the request, which must stay in memory until it is given back.  If
 * the queue is full, this sets the reply instead and returns false.
 */
extern bool handover_submit(Exchange *exchange);

/*
 * Moves requests and replies along.  An exchange is given back with a reply,
 * or else because it met a lock, passed its deadline, or lost its executor
 * before it began.  Returns when the next call is due, or NEVER.
 */
extern int64 handover_advance(int64 now, void (*give_back)(Exchange *));

#endif
