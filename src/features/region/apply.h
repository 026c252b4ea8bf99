/*
 * Applies other regions' writes.  One that fails is set aside as a reject and
 * tried again, while the rest go on: versions make their order immaterial.
 */
#ifndef DYNAMO_REGION_APPLY_H
#define DYNAMO_REGION_APPLY_H

#include "features/region/message.h"
#include "features/region/replica.h"

/* A write from the inbox.  True if it changed the replica's state. */
extern bool apply_write(Replica *replica, const Message *message);

/* Keeps only an item's latest. */
extern void reject_add(const Replica *replica, const Message *message,
					   const char *error);

/* A few that are due, as Message *. */
extern List *rejects_due(const Replica *replica);

/* Applies the write, and removes the reject. */
extern void reject_retry(Replica *replica, const Message *message);

/* PG_INT64_MAX if there are none. */
extern int64 rejects_lowest_stamp(const Replica *replica);

#endif
