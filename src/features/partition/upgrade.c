/*
 * Gets unfinished splits out of pg_upgrade's way.
 *
 * pg_upgrade looks for every old table in the new cluster, but pg_dump has
 * left out the halves.  So when it starts the old server, the first query in
 * each database drops them.  Their triggers go too, which outdates the splits,
 * and those start again in whichever cluster is used next.
 *
 * This must write only to system catalogs: pg_upgrade has already noted the
 * next transaction id, so the new cluster will use this one's again.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "optimizer/planner.h"

#include "features/partition/halves.h"
#include "features/partition/upgrade.h"

static planner_hook_type next_planner;

/*
 * This uses the planner hook because a query is planned before it takes the
 * snapshot that it runs with.
 */
static PlannedStmt *
plan_query(Query *query, const char *sql, int options,
		   ParamListInfo parameters)
{
	static bool done;

	if (!done && !RecoveryInProgress())
	{
		done = true;
		halves_drop_all();
	}
	return next_planner(query, sql, options, parameters);
}

void
split_upgrade_init(void)
{
	if (!IsBinaryUpgrade)
		return;
	next_planner = planner_hook ? planner_hook : standard_planner;
	planner_hook = plan_query;
}
