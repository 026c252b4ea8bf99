/* Whether this region's replica can be deleted without losing a write. */
#ifndef DYNAMO_REGION_DEPARTURE_H
#define DYNAMO_REGION_DEPARTURE_H

#include "features/region/replica.h"

/*
 * The caller has locked out writers.  Waits a few seconds at most for the
 * other replicas to receive its writes, and returns NULL, or else what is in
 * the way.
 */
extern const char *departure_await(Replica *replica);

/* False if that wait would be hopeless, as when a region is far behind. */
extern bool departure_is_worth_trying(const Replica *replica);

#endif
