/* The request to a subscriber's URL, and what its reply means. */
#ifndef DYNAMO_SUBSCRIPTION_WEBHOOK_H
#define DYNAMO_SUBSCRIPTION_WEBHOOK_H

#include "core/net/outbound.h"
#include "features/subscription/outcome.h"

/* Refuses a role that may not make the server connect to a URL. */
extern void webhook_check_role(Oid role);

/*
 * Checks an object of names and values.  Returns them as they are stored, as
 * lines of "Name: value", or NULL if there are none.
 */
extern const char *webhook_headers_from_json(const Json *headers);

/* Starts the request, with no timeout, if the subscription's role may still
 * make it. */
extern Outbound *webhook_post(const Subscription *subscription, Str event);

extern DeliveryOutcome webhook_outcome(const char *url,
									   const OutboundReply *reply,
									   const Batch *batch);

#endif
