/* Sends an exchange's reply, with its headers. */
#ifndef DYNAMO_HTTP_RESPONSE_H
#define DYNAMO_HTTP_RESPONSE_H

#include "http/exchange.h"

/* Does dynamo.http_cors_origins list the request's Origin? */
extern bool response_origin_is_allowed(const Exchange *exchange);

extern enum MHD_Result response_send(Exchange *exchange);

#endif
