/* Capacity, throttling and statistics. */
#include "postgres.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/capacity/feature.h"
#include "features/capacity/insights/operations.h"
#include "features/capacity/insights/setting.h"
#include "features/capacity/usage.h"

bool setting_enforce_capacity;
bool setting_track_requests;
int setting_metered_tables;

static void
init(void)
{
	setting_define_bool("dynamo.enforce_capacity",
						"Throttles requests that exceed capacity.",
						&setting_enforce_capacity, false, PGC_SUSET);
	setting_define_bool("dynamo.track_requests",
						"Meters requests even if capacity is not enforced.",
						&setting_track_requests, true, PGC_SUSET);
	setting_define_number(
		"dynamo.metered_tables",
		"Number of busy tables that statistics have room for.",
		&setting_metered_tables, 256, 1, 100000, PGC_POSTMASTER, 0);

	usage_init();
}

DEFINE_FEATURE(capacity) = {
	.init = init,
	.operations = OPERATIONS(&op_update_contributor_insights,
							 &op_describe_contributor_insights,
							 &op_list_contributor_insights),
	.options = OPTIONS(&insights_option),
};
