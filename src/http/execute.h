/* Runs a request that has arrived in full. */
#ifndef DYNAMO_HTTP_EXECUTE_H
#define DYNAMO_HTTP_EXECUTE_H

#include "http/exchange.h"

/* Connects this process to the endpoint's database. */
extern void execute_connect(void);

/*
 * Makes one attempt, and raises no error.  If the attempt met a lock, the
 * exchange is left without a reply.
 */
extern void execute_request(Exchange *exchange);

#endif
