/* Has partitions measured as they grow, and never while they are idle. */
#include "postgres.h"

#include "common/pg_prng.h"

#include "core/task/demand.h"
#include "core/util/settings.h"
#include "features/partition/growth.h"

/* On average, while as much is written as a partition may hold. */
#define SURVEYS_PER_PARTITION 64

/* A count would have to be shared, or short sessions would never reach it. */
void
growth_note(Size bytes)
{
	double interval = 1024.0 * setting_partition_size / SURVEYS_PER_PARTITION;

	if (interval > 0 &&
		pg_prng_double(&pg_global_prng_state) * interval < (double) bytes)
		demand_worker_at_commit(WORKER_SPLIT);
}
