/* How a subscription's items are divided among its lanes. */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/timestamp.h"

#include "core/util/monotonic.h"
#include "features/subscription/lane.h"

/*
 * Positions are stored by bucket, so this must never change.  PostgreSQL keeps
 * its hash fixed for the sake of hash indexes.
 */
int
bucket_of(const Jsonb *keys)
{
	return (int) (hash_bytes((const unsigned char *) VARDATA(keys),
							 (int) (VARSIZE(keys) - VARHDRSZ)) %
				  BUCKET_COUNT);
}

BucketSet
lane_buckets(const Subscription *subscription, int lane)
{
	BucketSet buckets = 0;

	for (int bucket = lane; bucket < BUCKET_COUNT;
		 bucket += subscription->options.parallelism)
		buckets |= UINT64CONST(1) << bucket;
	return buckets;
}

int64
position_of(const Subscription *subscription, BucketSet buckets)
{
	int64 least = PG_INT64_MAX;

	for (int bucket = 0; bucket < BUCKET_COUNT; bucket++)
	{
		if (bucket_is_in(bucket, buckets))
			least = Min(least, subscription->positions[bucket]);
	}
	return least;
}

int64
lane_position(const Subscription *subscription, int lane)
{
	return position_of(subscription, lane_buckets(subscription, lane));
}

int64
lane_retry_delay(const LaneState *lane)
{
	return TimestampDifferenceMilliseconds(GetCurrentTimestamp(),
										   lane->retry_at);
}

int64
lane_delay(const Subscription *subscription, int lane)
{
	if (!subscription->has_redrives &&
		lane_position(subscription, lane) >= subscription->last_ordinal)
		return NEVER;
	return lane_retry_delay(&subscription->lanes[lane]);
}

List *
lanes_in_order(const Subscription *subscription)
{
	List *lanes = NIL;

	for (int lane = 0; lane < subscription->options.parallelism; lane++)
	{
		int64 position = lane_position(subscription, lane);
		int place = 0;

		while (place < lane &&
			   lane_position(subscription, list_nth_int(lanes, place)) <=
				   position)
			place++;
		lanes = list_insert_nth_int(lanes, place, lane);
	}
	return lanes;
}
