/*
 * Wakes the split task to measure partitions as they grow, and never while
 * they are idle.
 */
#include "postgres.h"

#include "common/pg_prng.h"

#include "core/store/change.h"
#include "core/task/schedule.h"
#include "core/util/settings.h"
#include "features/partition/feature.h"

/*
 * Partitions are measured this many times, on average, for each
 * dynamo.partition_size that is written, and at least once for each
 * dynamo.small_table_size.
 */
#define MEASUREMENTS_PER_PARTITION 64

/*
 * The wake-up is random, because a byte count would have to be shared, or
 * short sessions would never reach it.
 */
static void
note_growth(Size bytes)
{
	double interval = 1024.0 * setting_partition_size /
					  MEASUREMENTS_PER_PARTITION;

	if (setting_small_table_size > 0)
		interval = Min(interval, 1024.0 * setting_small_table_size);
	if (interval > 0 &&
		pg_prng_double(&pg_global_prng_state) * interval < (double) bytes)
		task_wake_at_commit(&split_task);
}

static bool
wants(const Table *table)
{
	return !table->is_shard && !table->distributed;
}

static void
on_change(Table *table, RowChange *change)
{
	note_growth(change_new_size(change));
}

const ChangeConsumer growth_consumer = {
	.wants = wants,
	.on_change = on_change,
	.on_derived_write = note_growth,
};
