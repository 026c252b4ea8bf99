/* How far all replicas have come, and so which versions can be forgotten. */
#ifndef DYNAMO_REGION_HORIZON_H
#define DYNAMO_REGION_HORIZON_H

#include "features/region/replica.h"

/*
 * Advances the replica's applied stamp, given this region's own watermark.
 * Activates a new replica once it has all the items.
 */
extern void horizon_advance(Replica *replica, int64 watermark);

/*
 * Removes one batch of versions.  Returns true if another could follow at
 * once.
 */
extern bool horizon_forget(Replica *replica);

#endif
