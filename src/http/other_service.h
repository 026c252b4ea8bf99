/* Refuses a request that is meant for another of AWS's services. */
#ifndef DYNAMO_HTTP_OTHER_SERVICE_H
#define DYNAMO_HTTP_OTHER_SERVICE_H

#include "http/exchange.h"

/* Returns the signature's service, or an empty string.  Raises no error. */
extern Str other_service_signed_for(const Exchange *exchange);

/*
 * If the request is signed for another service, settles its reply and returns
 * true.  This needs no transaction.
 */
extern bool other_service_refuse(Exchange *exchange, Str service);

#endif
