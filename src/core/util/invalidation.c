/* Invalidation callbacks for relations and roles. */
#include "postgres.h"

#include "nodes/pg_list.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "core/util/invalidation.h"

static List *watchers;

static void
call_watchers(Datum unused, Oid relid)
{
	ListCell *cell;

	foreach(cell, watchers)
		((RelationWatcher) lfirst(cell))(relid);
}

void
invalidation_watch(RelationWatcher watcher)
{
	MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);

	if (watchers == NIL)
		CacheRegisterRelcacheCallback(call_watchers, (Datum) 0);
	watchers = list_append_unique_ptr(watchers, (void *) watcher);
	MemoryContextSwitchTo(outer);
}

void
invalidation_watch_roles(SyscacheCallbackFunction watcher)
{
	CacheRegisterSyscacheCallback(AUTHOID, watcher, (Datum) 0);
	CacheRegisterSyscacheCallback(AUTHMEMROLEMEM, watcher, (Datum) 0);

	/* A database's owner is a member of pg_database_owner. */
	CacheRegisterSyscacheCallback(DATABASEOID, watcher, (Datum) 0);
}
