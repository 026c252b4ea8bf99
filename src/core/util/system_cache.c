/*
 * Keeps PostgreSQL's own caches from growing with every table that is used.
 *
 * The relcache and the catalog caches evict nothing, and the latter cannot be
 * searched for what belongs to one relation.  So we empty them now and then.
 * Nothing has changed, so no invalidation callback is called, and cached
 * tables and saved plans stay valid.
 */
#include "postgres.h"

#include "utils/catcache.h"
#include "utils/relcache.h"

#include "core/util/settings.h"
#include "core/util/system_cache.h"

/* Unused entries may take dynamo.table_cache_size divided by this. */
#define UNUSED_DIVISOR 8

/* Reading the common entries again would cost too much for less than this. */
#define MIN_UNUSED_BYTES ((Size) 1024 * 1024)

static Size unused_bytes;

void
system_cache_note_unused(Size bytes)
{
	unused_bytes += bytes;
}

void
system_cache_trim(void)
{
	Size limit = (Size) setting_table_cache_size * 1024 / UNUSED_DIVISOR;

	if (unused_bytes < Max(limit, MIN_UNUSED_BYTES))
		return;
	unused_bytes = 0;
	ResetCatalogCaches();
	RelationCacheInvalidate(false);
}
