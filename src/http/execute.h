/* Runs a request once, in an HTTP worker or in an executor. */
#ifndef DYNAMO_HTTP_EXECUTE_H
#define DYNAMO_HTTP_EXECUTE_H

#include "core/item/json.h"
#include "core/util/catch.h"
#include "http/exchange.h"

/* Connects this process to the endpoint's database. */
extern void execute_connect(void);

/*
 * Calls work(exchange) in a transaction, and raises no error.  An error
 * becomes the reply.  The exchange is left without one if work() gave none,
 * met a lock, or left the fast path.
 */
extern void execute_attempt(Exchange *exchange, Callback work);

/* The remaining functions are for work().  This one parses the body. */
extern Json *execute_parse(const Exchange *exchange);

/*
 * Runs an admitted request as its role, and writes the reply.  The body is
 * parsed here if request is NULL.
 */
extern void execute_admitted(Exchange *exchange, const Json *request);

/* This is the work() of a request that an earlier attempt has admitted. */
extern void execute_after_wait(void *exchange);

#endif
