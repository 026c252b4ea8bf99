/* A subscriber's function. */
#ifndef DYNAMO_SUBSCRIPTION_SUBSCRIBER_H
#define DYNAMO_SUBSCRIPTION_SUBSCRIBER_H

#include "core/item/json.h"
#include "features/subscription/subscription.h"

/* Fills in the function and its owner, if the current user may call it. */
extern void subscriber_choose(Subscription *subscription, Oid function);

/* As the current user.  Checks its reply too. */
extern void subscriber_call(const Subscription *subscription,
							const Json *event);

#endif
