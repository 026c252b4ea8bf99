/* Time to live. */
#include "postgres.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/ttl/feature.h"

int setting_ttl_interval;
bool setting_ttl_sweep;

static void
init(void)
{
	setting_define_number("dynamo.ttl_interval",
						  "Time between looks for expired items.",
						  &setting_ttl_interval, 10000, 10, 60 * 60 * 1000,
						  PGC_SIGHUP, GUC_UNIT_MS);
	setting_define_bool("dynamo.ttl_sweep", "Deletes expired items.",
						&setting_ttl_sweep, true, PGC_SIGHUP);
}

DEFINE_FEATURE(ttl) = {
	.init = init,
	.operations = OPERATIONS(&op_describe_time_to_live,
							 &op_update_time_to_live),
	.options = OPTIONS(&ttl_option),
	.tasks = TASKS(&ttl_task, &ttl_index_task),
};
