/* News of changed relations. */
#include "postgres.h"

#include "nodes/pg_list.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "base/invalidation.h"

static List *watchers;

static void
tell_watchers(Datum unused, Oid relid)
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
		CacheRegisterRelcacheCallback(tell_watchers, (Datum) 0);
	watchers = list_append_unique_ptr(watchers, (void *) watcher);
	MemoryContextSwitchTo(outer);
}
