/* Secondary indexes. */
#include "postgres.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/index/commit.h"
#include "features/index/feature.h"
#include "features/index/progress.h"
#include "features/index/read_wait.h"
#include "features/index/truncate.h"

#define MAX_READ_WAIT_MILLISECONDS 10000

int setting_item_collection_limit;
int setting_index_max_lag;
int setting_index_max_queue;
int setting_index_read_wait;
int setting_index_workers;

static int
default_workers(void)
{
	int cores = machine_cores();

	return Max(2, Min(cores, KEY_LANES));
}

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
		"Lag of a global index that writers are slowed to keep; 0 is any.",
		&setting_index_max_lag, 1000, 0, PG_INT32_MAX, PGC_SIGHUP,
		GUC_UNIT_MS);
	setting_define_number(
		"dynamo.index_max_queue",
		"Changes for a stalled index past which writers wait; 0 is no limit.",
		&setting_index_max_queue, 1000000, 0, PG_INT32_MAX, PGC_SIGHUP, 0);
	setting_define_number(
		"dynamo.index_read_wait",
		"Longest that a read of a global index waits for earlier writes.",
		&setting_index_read_wait, 100, 0, MAX_READ_WAIT_MILLISECONDS,
		PGC_USERSET, GUC_UNIT_MS);
	setting_define_number(
		"dynamo.index_workers",
		"Most workers that keep one database's global indexes.",
		&setting_index_workers, default_workers(), 1, 1 + MAX_HELPERS,
		PGC_SIGHUP, 0);

	index_progress_init();
	commit_init();
	read_wait_init();
	truncate_init();
}

DEFINE_FEATURE(index) = {
	.init = init,
	.options = OPTIONS(&index_option),
	.consumers = CONSUMERS(&index_consumer),
	.tasks = TASKS(&index_task),
};
