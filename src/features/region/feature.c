/* Global tables. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_subscription.h"

#include "core/feature.h"
#include "core/util/settings.h"
#include "features/auth/system_secrets.h"
#include "features/region/backlog.h"
#include "features/region/clock.h"
#include "features/region/feature.h"
#include "features/region/guard.h"
#include "features/region/link.h"

int setting_replica_interval;
int setting_replica_history;
int setting_replica_inbox_size;

/*
 * All databases share pg_subscription, whether or not they have the extension.
 */
static bool
server_has_regions(void)
{
	Relation catalog = table_open(SubscriptionRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0,
										  NULL);
	bool found = false;
	HeapTuple row;

	while (!found && (row = systable_getnext(scan)) != NULL)
		found = link_is_name(
			NameStr(((Form_pg_subscription) GETSTRUCT(row))->subname));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

/* Another region's password is in a subscription's connection string. */
static const SecretColumn connections = {SubscriptionRelationId,
										 Anum_pg_subscription_subconninfo,
										 server_has_regions};

static void
init(void)
{
	setting_define_number(
		"dynamo.replica_interval",
		"Time between a replica's reports to the other regions.",
		&setting_replica_interval, 1000, 10, 60 * 1000, PGC_SIGHUP,
		GUC_UNIT_MS);
	setting_define_number(
		"dynamo.replica_history",
		"Least time for which a replicated write can be sent again.",
		&setting_replica_history, 60 * 60, 0, PG_INT32_MAX, PGC_SIGHUP,
		GUC_UNIT_S);
	setting_define_number(
		"dynamo.replica_inbox_size",
		"Size at which other regions' unapplied writes stop arriving.",
		&setting_replica_inbox_size, 1024 * 1024, 64, PG_INT32_MAX, PGC_SIGHUP,
		GUC_UNIT_KB);

	region_backlog_init();
	clock_init();
	region_guard_init();
	system_secrets_add(&connections);
}

DEFINE_FEATURE(region) = {
	.init = init,
	.options = OPTIONS(&replica_option),
	.consumers = CONSUMERS(&replica_consumer),
	.tasks = TASKS(&region_task),
};
