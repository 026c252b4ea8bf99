/* The routes that tell a load balancer what this server can serve. */
#ifndef DYNAMO_HTTP_HEALTH_H
#define DYNAMO_HTTP_HEALTH_H

#include "http/exchange.h"

/* How long /primary waits for the synchronous standbys. */
#define HEALTH_TIMEOUT_MS 2000

/* Returns PROBE_NONE unless the request is for /primary or /standby. */
extern Probe health_probe_of(const Exchange *exchange);

/* Writes the reply, or raises an error.  Call it in a transaction. */
extern void health_check(Exchange *exchange);

#endif
