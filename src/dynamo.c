/* Loads the library: settings first, then each layer's hooks. */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "core/durability/durability.h"
#include "core/durability/flusher.h"
#include "core/durability/lag.h"
#include "core/durability/sync_standbys.h"
#include "core/store/absence.h"
#include "core/store/access_method.h"
#include "core/store/ddl_guard.h"
#include "core/store/plan.h"
#include "core/store/read_barrier.h"
#include "core/store/row_security_guard.h"
#include "core/store/write_mode.h"
#include "core/table/table.h"
#include "core/task/demand.h"
#include "core/task/hold.h"
#include "core/task/launcher.h"
#include "core/task/update.h"
#include "core/util/role_settings.h"
#include "core/util/settings.h"
#include "core/util/shared.h"
#include "features/auth/attachments.h"
#include "features/auth/row_policies.h"
#include "features/auth/system_secrets.h"
#include "features/capacity/usage.h"
#include "features/citus/grants.h"
#include "features/citus/guard.h"
#include "features/citus/journal.h"
#include "features/citus/nodes.h"
#include "features/citus/shard.h"
#include "features/dump/dump.h"
#include "features/index/pressure.h"
#include "features/index/truncate.h"
#include "features/partition/upgrade.h"
#include "features/region/clock.h"
#include "features/region/guard.h"
#include "features/region/replicate.h"
#include "features/stream/guard.h"
#include "features/stream/progress.h"
#include "features/transfer/feature.h"
#include "features/transfer/migration/guard.h"
#include "http/server.h"
#include "sql/view/key_planner.h"
#include "sql/view/stored_indexes.h"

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

	settings_define();
	origin_init();
	migration_guard_init();
	MarkGUCPrefixReserved("dynamo");

	shared_init();
	demand_init();
	hold_init();
	nodes_init();
	role_settings_init();
	sync_standbys_init();
	catalog_init();
	attachments_init();
	row_policies_init();
	access_method_init();
	absence_init();
	shards_init();
	journal_init();
	shard_grants_init();
	distribution_guard_init();
	plans_init();
	key_planner_init();
	stored_indexes_init();
	ddl_guard_init();
	row_security_guard_init();
	system_secrets_init();
	truncate_init();
	stream_guard_init();
	progress_init();
	pressure_init();
	usage_init();
	transfer_init();
	clock_init();
	replicate_init();
	split_upgrade_init();
	dump_init();
	update_init();

	if (!IsBinaryUpgrade)
		launcher_register();
	if (setting_http_port != 0 && !IsBinaryUpgrade)
	{
		durability_init();
		read_barrier_init();
		lag_init();
		flusher_register();
		http_register_workers();
	}
	region_guard_init(); /* last, so that its worker displaces no other */
}
