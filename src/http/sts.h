/* STS's protocol: a form in, and XML out. */
#ifndef DYNAMO_HTTP_STS_H
#define DYNAMO_HTTP_STS_H

#include "http/exchange.h"

/* Is this a call of STS, judging by its head?  Raises no error. */
extern bool sts_is_called(const Exchange *exchange, Str signed_service);

extern const Operation *sts_operation(const Exchange *exchange);

/* Returns the operation's own parameters. */
extern Json *sts_parse(const Exchange *exchange);

/* Runs the operation, and writes the reply. */
extern void sts_execute(Exchange *exchange, const Json *request);

/* These two are for an error, under STS's name for it. */
extern void sts_write_error(Exchange *exchange, const char *message);
extern int sts_error_status(Exception exception);

#endif
