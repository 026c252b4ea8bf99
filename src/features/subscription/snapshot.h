/* The copy of a table's items with which a subscription can start. */
#ifndef DYNAMO_SUBSCRIPTION_SNAPSHOT_H
#define DYNAMO_SUBSCRIPTION_SNAPSHOT_H

#include "features/stream/stream.h"
#include "features/subscription/lane.h"

/*
 * Copies the items as they are at one ordinal of the stream, for the id that
 * the subscription is about to get.  Sets its checkpoint and snapshot_left.
 */
extern void snapshot_take(Subscription *subscription, const char *id,
						  const Table *table, const Stream *stream);

/*
 * Returns up to limit Records of those buckets that the current user may see,
 * whose ordinals are their positions.  Moves *position past them, and after
 * the last to where the stream takes over.
 */
extern List *snapshot_next_page(const Subscription *subscription,
								const Stream *stream, BucketSet buckets,
								int64 *position, int limit);

/* Deletes the items between those positions, which every lane has passed. */
extern void snapshot_forget(const Subscription *subscription, int64 after,
							int64 through);

#endif
