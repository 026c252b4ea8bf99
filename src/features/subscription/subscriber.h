/* A subscriber's function. */
#ifndef DYNAMO_SUBSCRIPTION_SUBSCRIBER_H
#define DYNAMO_SUBSCRIPTION_SUBSCRIBER_H

#include "features/subscription/subscription.h"

/*
 * Sets the receiver's function and function_owner.  Raises an error unless the
 * current user may call the function.
 */
extern void subscriber_choose(BatchReceiver *receiver, Oid function);

/* Returns the function, or raises an error if it may no longer be called. */
extern Oid subscriber_find(const Subscription *subscription);

/* Calls it as the current user, and returns its reply as terminated text. */
extern Str subscriber_call(Oid function, Str event);

#endif
