/* Loads the core, and then each feature into it. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/durability/spare_wal.h"
#include "core/durability/standby_wait.h"
#include "core/durability/sync_standbys.h"
#include "core/feature.h"
#include "core/store/absence.h"
#include "core/store/access_method.h"
#include "core/store/ddl_guard.h"
#include "core/store/plan.h"
#include "core/store/row_hint.h"
#include "core/store/row_security_guard.h"
#include "core/store/snapshot_guard.h"
#include "core/store/write_mode.h"
#include "core/task/hold.h"
#include "core/task/launcher.h"
#include "core/task/schedule.h"
#include "core/task/update.h"
#include "core/util/role_settings.h"
#include "core/util/settings.h"
#include "core/util/shared.h"

static void
init_core(void)
{
	settings_init();
	shared_init();
	schedule_init();
	hold_init();
	held_snapshots_init();
	role_settings_init();
	sync_standbys_init();
	standby_wait_init();
	spare_wal_init();
	catalog_init();
	access_method_init();
	row_hints_init();
	absence_init();
	write_mode_init();
	plans_init();
	ddl_guard_init();
	row_security_guard_init();
	snapshot_guard_init();
	update_init();
	if (!IsBinaryUpgrade)
		launcher_register();
}

DEFINE_FEATURE(core) = {
	.init = init_core,
	.tasks = TASKS(&update_task, &hold_task, &recall_task),
};

void
feature_load(const Feature *feature)
{
	MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);

	if (feature->init != NULL)
		feature->init();
	for (int i = 0; feature->operations && feature->operations[i]; i++)
		operation_register(feature->operations[i]);
	for (int i = 0; feature->options && feature->options[i]; i++)
		table_option_register(feature->options[i]);
	for (int i = 0; feature->consumers && feature->consumers[i]; i++)
		consumer_register(feature->consumers[i]);
	for (int i = 0; feature->tasks && feature->tasks[i]; i++)
		task_register(feature->tasks[i]);
	MemoryContextSwitchTo(outer);
}
