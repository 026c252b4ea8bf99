/* Splitting partitions as they grow. */
#include "postgres.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/partition/feature.h"
#include "features/partition/upgrade.h"

int setting_partition_size;
int setting_split_lock_timeout;

static void
init(void)
{
	setting_define_number("dynamo.partition_size",
						  "Size past which a partition splits; 0 is never.",
						  &setting_partition_size, 10 * 1024 * 1024, 0,
						  PG_INT32_MAX, PGC_SIGHUP, GUC_UNIT_KB);
	setting_define_number(
		"dynamo.split_lock_timeout",
		"Longest that a split waits for a lock while requests "
		"queue behind it.",
		&setting_split_lock_timeout, 100, 1, 60 * 1000, PGC_SIGHUP,
		GUC_UNIT_MS);

	split_upgrade_init();
}

DEFINE_FEATURE(partition) = {
	.init = init,
	.options = OPTIONS(&partition_option),
	.consumers = CONSUMERS(&growth_consumer),
	.tasks = TASKS(&split_task),
};
