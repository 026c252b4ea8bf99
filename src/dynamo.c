/* Loads the library: settings first, then each layer's hooks. */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "auth/attachments.h"
#include "auth/row_policies.h"
#include "base/demand.h"
#include "base/durability.h"
#include "base/hold.h"
#include "base/lag.h"
#include "base/nodes.h"
#include "base/role_settings.h"
#include "base/settings.h"
#include "base/shared.h"
#include "base/sync_standbys.h"
#include "capacity/usage.h"
#include "catalog/table.h"
#include "citus/grants.h"
#include "citus/guard.h"
#include "dump/dump.h"
#include "http/server.h"
#include "index/pressure.h"
#include "partition/upgrade.h"
#include "region/clock.h"
#include "region/guard.h"
#include "region/replicate.h"
#include "sql/key_planner.h"
#include "sql/stored_indexes.h"
#include "sql/system_secrets.h"
#include "storage/absence.h"
#include "storage/access_method.h"
#include "storage/ddl_guard.h"
#include "storage/direct_access.h"
#include "storage/journal.h"
#include "storage/migration_guard.h"
#include "storage/origin.h"
#include "storage/plan.h"
#include "storage/read_barrier.h"
#include "storage/shard.h"
#include "storage/truncate.h"
#include "stream/guard.h"
#include "stream/progress.h"
#include "transfer/transfer.h"
#include "worker/flusher.h"
#include "worker/launcher.h"
#include "worker/update.h"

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
	direct_access_init();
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
