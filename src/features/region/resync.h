/*
 * Sends another replica what it may lack: every write whose version we still
 * have, and for a new replica, all the other items too.
 */
#ifndef DYNAMO_REGION_RESYNC_H
#define DYNAMO_REGION_RESYNC_H

#include "features/region/replica.h"

/*
 * Sends one batch to each peer that is ready.  Returns true if more could
 * follow at once.
 */
extern bool resync_advance(Replica *replica);

#endif
