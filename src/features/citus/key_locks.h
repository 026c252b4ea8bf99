/*
 * Locks on the keys of a distributed table, kept on the coordinator.
 *
 * No snapshot spans the nodes, and no lock on a node covers an absent item.
 * Every request passes through the coordinator, and so can lock there.
 */
#ifndef DYNAMO_CITUS_KEY_LOCKS_H
#define DYNAMO_CITUS_KEY_LOCKS_H

#include "core/table/distribution.h"
#include "core/table/keys.h"

extern bool key_lock(const Table *table, const Key *key, KeyLock lock);

#endif
