/* Finds out what a request asks for, and whether its sender may ask. */
#ifndef DYNAMO_HTTP_ADMISSION_H
#define DYNAMO_HTTP_ADMISSION_H

#include "http/exchange.h"

/*
 * Fills in the exchange's operation and principals, or raises an error.  It
 * needs a transaction, and takes no longer for a large body.
 */
extern void admission_check(Exchange *exchange);

/* Refuses a request whose role was dropped or locked out while it waited. */
extern void admission_recheck(Exchange *exchange);

#endif
