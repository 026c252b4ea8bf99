/* Whether this region's replica can be deleted without losing a write. */
#ifndef DYNAMO_REGION_DEPARTURE_H
#define DYNAMO_REGION_DEPARTURE_H

#include "features/region/replica.h"

/*
 * Waits a few seconds at most for the other replicas to receive this one's
 * writes.  Returns NULL if they have, or else the reason why the replica must
 * stay.  The caller has locked out writers.
 */
extern const char *departure_await(Replica *replica);

/*
 * Returns false if departure_await() would be hopeless, as when a region is
 * far behind.
 */
extern bool departure_is_worth_trying(const Replica *replica);

#endif
