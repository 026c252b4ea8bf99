/*
 * Invalidation callbacks for relations and roles.  PostgreSQL has room for ten
 * relcache callbacks, and ends the process at the eleventh, so all of ours
 * share one.
 */
#ifndef DYNAMO_UTIL_INVALIDATION_H
#define DYNAMO_UTIL_INVALIDATION_H

#include "utils/inval.h"

/* relid is InvalidOid if any relation may have changed. */
typedef void (*RelationWatcher)(Oid relid);

/*
 * Registers a watcher for the process's life.  Repeating the call does
 * nothing.
 */
extern void invalidation_watch(RelationWatcher watcher);

/*
 * Registers a watcher of roles' attributes and memberships.  Call it only
 * once.
 */
extern void invalidation_watch_roles(SyscacheCallbackFunction watcher);

#endif
