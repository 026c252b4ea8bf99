/* Loads the library.  This is the only file that knows every feature. */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "core/feature.h"

/*
 * Table options and change consumers run in this order, and a later feature's
 * hooks go around an earlier one's.  So index comes before citus, which
 * distributes a new table's indexes, and citus before stream.  dump must see a
 * restore's statements before any guard refuses them.  http comes before
 * region, so that a shortage of processes does not cost the endpoint a worker.
 */
/* clang-format off */
#define FEATURES(X) \
	X(core) \
	X(api) \
	X(sql) \
	X(http) \
	X(audit) \
	X(auth) \
	X(capacity) \
	X(index) \
	X(citus) \
	X(ttl) \
	X(stream) \
	X(subscription) \
	X(kinesis) \
	X(partition) \
	X(history) \
	X(remote) \
	X(transfer) \
	X(dump) \
	X(region) \
	/* the end of the list */
/* clang-format on */

#define DECLARE(name) extern const Feature name##_feature;
#define LOAD(name) feature_load(&name##_feature);

FEATURES(DECLARE)

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("dynamo must be loaded via shared_preload_libraries"),
				errhint("Add dynamo to shared_preload_libraries in "
						"postgresql.conf, and restart the server."));

	FEATURES(LOAD)
	MarkGUCPrefixReserved("dynamo");
}
