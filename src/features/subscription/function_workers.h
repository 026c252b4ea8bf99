/* Which process runs which of the lanes of subscribers' functions. */
#ifndef DYNAMO_SUBSCRIPTION_FUNCTION_WORKERS_H
#define DYNAMO_SUBSCRIPTION_FUNCTION_WORKERS_H

#include "features/subscription/subscription.h"

/* Does it run in the slow task?  function_task.c explains the two tasks. */
static inline bool
subscription_is_slow(const Subscription *subscription)
{
	return subscription->slow || subscription->options.parallelism > 1;
}

/*
 * Takes the lane until the transaction ends.  Returns false if another worker
 * has it, or the subscription may not have one more.
 */
extern bool function_workers_take_lane(const Subscription *subscription,
									   int lane);

/* Call this just before the function, with the round's listing. */
extern void function_workers_begin_call(const Subscription *subscription,
										bool is_quick, const List *pending);

/* Finds a worker for any slow lane of those subscriptions that waits. */
extern void function_workers_wake(const List *pending);

/* Cancels the calls of the subscription's function that are under way. */
extern void function_workers_cancel(const Subscription *subscription);

#endif
