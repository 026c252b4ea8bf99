/* Where in a stream a subscription starts. */
#ifndef DYNAMO_SUBSCRIPTION_START_H
#define DYNAMO_SUBSCRIPTION_START_H

#include "features/stream/stream.h"
#include "features/subscription/subscription.h"

/* Returns the table's open stream, or raises an error. */
extern const Stream *start_stream_of(const Table *table);

/* Returns the ordinal of the last change that has committed so far. */
extern int64 start_last_change(int64 stream_id);

/*
 * Sets the subscription's stream and checkpoint by a starting_position, and
 * returns the id that subscription_move() is to give it.  table is NULL if it
 * has been deleted.
 */
extern const char *start_at(Subscription *subscription, const Table *table,
							const Stream *stream, const char *position);

#endif
