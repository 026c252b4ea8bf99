/*
 * Applies other regions' writes.  One that fails is set aside as a reject and
 * tried again, while the rest go on: versions make their order immaterial.
 */
#ifndef DYNAMO_REGION_APPLY_H
#define DYNAMO_REGION_APPLY_H

#include "features/region/message.h"
#include "features/region/replica.h"

/*
 * Applies a write from the inbox.  Returns true if the caller must save the
 * replica's state.
 */
extern bool apply_write(Replica *replica, const Message *message);

/* Sets a write aside.  Only the latest reject of each item is kept. */
extern void reject_add(const Replica *replica, const Message *message,
					   const char *error);

/* Returns some of the rejects that are due for a retry, as Message *. */
extern List *rejects_due(const Replica *replica);

/* Applies the write, and removes the reject. */
extern void reject_retry(Replica *replica, const Message *message);

/* Returns PG_INT64_MAX if the replica has no rejects. */
extern int64 rejects_lowest_stamp(const Replica *replica);

#endif
