/* How a subscription's items are divided among its lanes. */
#ifndef DYNAMO_SUBSCRIPTION_LANE_H
#define DYNAMO_SUBSCRIPTION_LANE_H

#include "features/subscription/subscription.h"

/* This has a bit for each bucket. */
typedef uint64 BucketSet;
#define ALL_BUCKETS (~(BucketSet) 0)

/* Takes an item's keys, as a record has them. */
extern int bucket_of(const Jsonb *keys);

static inline bool
bucket_is_in(int bucket, BucketSet buckets)
{
	return (buckets >> bucket) & 1;
}

extern BucketSet lane_buckets(const Subscription *subscription, int lane);

/* Returns the least position of those buckets. */
extern int64 position_of(const Subscription *subscription, BucketSet buckets);
extern int64 lane_position(const Subscription *subscription, int lane);

/*
 * Returns the milliseconds until the lane should be read, or NEVER if nothing
 * waits for it.  The subscription must have been listed.
 */
extern int64 lane_delay(const Subscription *subscription, int lane);

/* Returns the milliseconds until its pause after a failure is over. */
extern int64 lane_retry_delay(const LaneState *lane);

/* Returns the lanes' numbers, the one that is furthest behind first. */
extern List *lanes_in_order(const Subscription *subscription);

#endif
