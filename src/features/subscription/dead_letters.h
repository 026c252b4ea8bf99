/* The records that subscriptions have given up on. */
#ifndef DYNAMO_SUBSCRIPTION_DEAD_LETTERS_H
#define DYNAMO_SUBSCRIPTION_DEAD_LETTERS_H

#include "features/subscription/batch.h"

/* The first records of a batch. */
typedef struct BatchPart
{
	const Batch *batch;
	int count;
} BatchPart;

/* May the subscription add so many, under dynamo.max_dead_letters? */
extern bool dead_letters_have_room(const Subscription *subscription,
								   int count);

/* Stores the records, or for a redrive puts them back with their new error. */
extern void dead_letters_add(const Subscription *subscription, BatchPart part,
							 const char *error, int64 attempts);

/*
 * Marks the subscription's dead letters to be sent again, and returns their
 * number.  table is the one that now has the name, or NULL.
 */
extern int64 dead_letters_redrive(const Subscription *subscription,
								  const Table *table);

/* Fills the batch with the marked ones that belong to those buckets. */
extern void dead_letters_gather(const Subscription *subscription,
								BucketSet buckets, Batch *batch);

/* Returns false if any was no longer marked for this subscription. */
extern bool dead_letters_delete(const Subscription *subscription,
								BatchPart part);

/*
 * Deletes those that the current user may see, and returns their number.
 * event_ids is a text[], or 0 for all.
 */
extern int64 dead_letters_discard(const char *table_name, const char *name,
								  Datum event_ids);

#endif
