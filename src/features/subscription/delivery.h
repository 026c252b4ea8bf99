/* The steps of a delivery, which are alike for every kind of subscriber. */
#ifndef DYNAMO_SUBSCRIPTION_DELIVERY_H
#define DYNAMO_SUBSCRIPTION_DELIVERY_H

#include "core/task/task.h"
#include "features/subscription/gather.h"
#include "features/subscription/outcome.h"

/* How soon to come back to a table or a subscription that is locked. */
#define LOCKED_MILLISECONDS 100

#define GAVE_WAY_MESSAGE \
	"the batch was cut short, since other work needed its process: raise " \
	"max_worker_processes"

/* What a task keeps about a subscription, as the state of its Work. */
typedef struct SubscriptionWork
{
	const Subscription *listed; /* in this round */
	int64 reported_failures;
	int64 held_until; /* by monotonic_now() */
	WindowTally tallies[MAX_PARALLELISM];
} SubscriptionWork;

/* One batch for one lane. */
typedef struct Delivery
{
	const Subscription *subscription; /* as the batch was gathered */
	int lane;
	Batch batch;
	DeliveryOutcome outcome;
	int64 delay; /* the milliseconds until the lane needs another look */
} Delivery;

/* Call this in a task's list().  The work is due at once. */
extern void delivery_list(const Subscription *subscription);

/* Has the subscription's task start a round once this transaction commits. */
extern void delivery_wake(const Subscription *subscription);

/* Shows the subscription's error, or its end, in the task's errors and log. */
extern void delivery_report(Work *work);

/*
 * Returns the milliseconds until a delivery should be tried for the lane, or
 * NEVER.  This goes by the listing, and needs no transaction.
 */
extern int64 delivery_delay(const SubscriptionWork *work, int lane);

/* Leaves all the subscription's lanes alone for so many milliseconds. */
extern void delivery_hold_back(Delivery *delivery, SubscriptionWork *work,
							   int64 delay);

/*
 * Reads the subscription afresh, and takes its role for the rest of the
 * transaction.  Returns false, and sets the delay, if the lane must wait.
 */
extern bool delivery_begin(Delivery *delivery, const SubscriptionWork *work);

/*
 * Gathers the batch, and keeps no lock on the table.  If there is nothing to
 * send, this stores the lane's progress, sets the delay and returns false.
 */
extern bool delivery_gather(Delivery *delivery, SubscriptionWork *work);

/*
 * Stores the outcome in a transaction of its own.  Returns false, and sets the
 * delay, if that is not possible at present.
 */
extern bool delivery_conclude(Delivery *delivery, Work *work);

/* Returns the milliseconds that the subscriber may take over a batch. */
extern int delivery_timeout(const Subscription *subscription);

/* Cancels what the transaction is doing, after so many milliseconds. */
extern void delivery_limit_time(int milliseconds);

#endif
