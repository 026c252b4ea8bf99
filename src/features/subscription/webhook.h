/* The request to a subscriber's URL, and what its reply means. */
#ifndef DYNAMO_SUBSCRIPTION_WEBHOOK_H
#define DYNAMO_SUBSCRIPTION_WEBHOOK_H

#include "core/item/json.h"
#include "core/net/outbound.h"
#include "features/subscription/subscription.h"

/* Starts the request, if the subscription's role may still make it. */
extern Outbound *webhook_post(const Subscription *subscription,
							  const Json *event);

/*
 * Raises an error if the reply fails the whole batch.  A reply that passes may
 * still report failed records: see event_last_accepted().
 */
extern void webhook_check_reply(const char *url, const OutboundReply *reply);

#endif
