/*
 * Sends another replica what it may lack: every write whose version we still
 * have, and for a new replica, all the other items too.
 */
#ifndef DYNAMO_FILL_H
#define DYNAMO_FILL_H

#include "region/replica.h"

/* One step for each peer that is ready.  True if more could follow at once. */
extern bool fill_advance(Replica *replica);

#endif
