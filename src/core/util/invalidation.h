/*
 * News of changed relations and roles.  PostgreSQL has room for ten callbacks
 * for relations, and ends the process at the eleventh, so all ours share one.
 */
#ifndef DYNAMO_UTIL_INVALIDATION_H
#define DYNAMO_UTIL_INVALIDATION_H

#include "utils/inval.h"

/* relid is InvalidOid if any relation may have changed. */
typedef void (*RelationWatcher)(Oid relid);

/* For the life of the process.  Asking again does nothing. */
extern void invalidation_watch(RelationWatcher watcher);

/* For any change to a role's attributes or memberships.  Call it once. */
extern void invalidation_watch_roles(SyscacheCallbackFunction watcher);

#endif
