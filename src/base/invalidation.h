/*
 * News of changed relations.  PostgreSQL has room for ten such callbacks in a
 * process, and ends it at the eleventh, so all ours share one.
 */
#ifndef DYNAMO_INVALIDATION_H
#define DYNAMO_INVALIDATION_H

/* relid is InvalidOid if any relation may have changed. */
typedef void (*RelationWatcher)(Oid relid);

/* For the life of the process.  Asking again does nothing. */
extern void invalidation_watch(RelationWatcher watcher);

#endif
