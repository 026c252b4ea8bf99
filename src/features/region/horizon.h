/* How far all replicas have come, and so which versions can be forgotten. */
#ifndef DYNAMO_REGION_HORIZON_H
#define DYNAMO_REGION_HORIZON_H

#include "features/region/replica.h"

/*
 * Moves the replica's applied stamp, given our own promise.  Opens a new
 * replica that has become full.
 */
extern void horizon_advance(Replica *replica, int64 promised);

/* One step of removing versions.  True if more could follow at once. */
extern bool horizon_forget(Replica *replica);

#endif
