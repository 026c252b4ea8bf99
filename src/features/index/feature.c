/* Secondary indexes. */
#include "postgres.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/index/feature.h"
#include "features/index/pressure.h"
#include "features/index/truncate.h"

int setting_item_collection_limit;
int setting_index_max_lag;

static void
init(void)
{
	setting_define_number(
		"dynamo.item_collection_limit",
		"Largest item collection in a table with local indexes; 0 is no limit.",
		&setting_item_collection_limit, 10 * 1024 * 1024, 0, PG_INT32_MAX,
		PGC_SUSET, GUC_UNIT_KB);
	setting_define_number(
		"dynamo.index_max_lag",
		"Lag of a global index past which writers are slowed; 0 is never.",
		&setting_index_max_lag, 1000, 0, PG_INT32_MAX, PGC_SIGHUP,
		GUC_UNIT_MS);

	pressure_init();
	truncate_init();
}

DEFINE_FEATURE(index) = {
	.init = init,
	.options = OPTIONS(&index_option),
	.consumers = CONSUMERS(&index_consumer),
	.tasks = TASKS(&index_task),
};
