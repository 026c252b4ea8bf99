/* One batch for a subscriber's function. */
#ifndef DYNAMO_SUBSCRIPTION_FUNCTION_CALL_H
#define DYNAMO_SUBSCRIPTION_FUNCTION_CALL_H

#include "features/subscription/delivery.h"

typedef struct CallResult
{
	bool was_called;
	bool was_quick; /* so the subscription is no longer marked as slow */
	int64 delay;	/* the milliseconds until the lane needs another look */
} CallResult;

/*
 * Delivers the lane's next batch, if it has one and is free, and stores the
 * outcome.  pending is the round's listing.
 */
extern CallResult function_call(Work *work, int lane, bool is_quick,
								const List *pending);

#endif
