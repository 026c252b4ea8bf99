/* A subscriber's function. */
#ifndef DYNAMO_SUBSCRIPTION_SUBSCRIBER_H
#define DYNAMO_SUBSCRIPTION_SUBSCRIBER_H

#include "core/item/json.h"
#include "features/subscription/subscription.h"

/*
 * Sets the subscription's function and function_owner.  Raises an error unless
 * the current user may call the function.
 */
extern void subscriber_choose(Subscription *subscription, Oid function);

/*
 * Calls the function as the current user.  Raises an error if its reply
 * reports a failure.
 */
extern void subscriber_call(const Subscription *subscription,
							const Json *event);

#endif
