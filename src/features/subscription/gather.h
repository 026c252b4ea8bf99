/* Gathers a lane's next batch, as the subscription's role. */
#ifndef DYNAMO_SUBSCRIPTION_GATHER_H
#define DYNAMO_SUBSCRIPTION_GATHER_H

#include "features/stream/stream.h"
#include "features/subscription/batch.h"

/*
 * Counts the records that wait for a lane's batch_window, so that each new
 * record does not have them all read again.  It starts as zeros.
 */
typedef struct WindowTally
{
	int revision;
	int64 after; /* the lane's position when the count began */
	Batch batch; /* which only counts */
} WindowTally;

/*
 * Returns the milliseconds until the lane should be read again, given the
 * stream's last ordinal.  Returns NEVER if no record waits for its window.
 */
extern int64 tally_delay(const WindowTally *tally,
						 const Subscription *subscription, int lane,
						 int64 last_ordinal);

/* Returns the most records that the lane's next batch may have. */
extern int gather_limit(const Subscription *subscription, int lane);

/*
 * Fills the batch from the snapshot or the stream.  If it stays empty, its
 * position may still have passed records that the subscriber does not get.
 */
extern void gather_batch(const Subscription *subscription, int lane,
						 const Stream *stream, WindowTally *tally,
						 Batch *batch);

#endif
