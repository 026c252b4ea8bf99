/*
 * Carries a writer's WriteMode to the nodes that hold the shards.
 *
 * Each mode is a hidden setting, which any session can set.  That gives a
 * writer nothing new: it could as well import unindexed items, and a
 * migration's guard only protects against mistakes.  Only an expiry must not
 * be forged.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "core/store/write_mode.h"
#include "features/citus/nodes.h"
#include "features/citus/write_mode.h"

static const char *const setting_names[WRITE_MODE_COUNT] = {
	[WRITE_MODE_EXPIRY] = "dynamo.expiring_as",
	[WRITE_MODE_UNINDEXED] = "dynamo.keep_unindexed",
	[WRITE_MODE_MIGRATION] = "dynamo.writing_migration",
};

static char *expiring_as;
static bool is_on[WRITE_MODE_COUNT];

static char *
session_user_name(void)
{
	return GetUserNameFromId(GetSessionUserId(), false);
}

/*
 * A session may name only its own user.  So a session that reaches a node as a
 * table's owner, by a policy or a function, cannot pass its deletions off as
 * those of the time-to-live sweep.
 */
static bool
check_expiring_as(char **value, void **extra, GucSource source)
{
	return **value == '\0' || InitializingParallelWorker ||
		   (source == PGC_S_SESSION && IsTransactionState() &&
			strcmp(*value, session_user_name()) == 0);
}

static void
define_flag(WriteMode mode, const char *description)
{
	DefineCustomBoolVariable(setting_names[mode], description, NULL,
							 &is_on[mode], false, PGC_USERSET,
							 GUC_NO_SHOW_ALL | GUC_DISALLOW_IN_FILE, NULL,
							 NULL, NULL);
}

void
shard_write_modes_init(void)
{
	DefineCustomStringVariable(setting_names[WRITE_MODE_EXPIRY],
							   "Set by the sweep of a distributed table.",
							   NULL, &expiring_as, "", PGC_USERSET,
							   GUC_NO_SHOW_ALL | GUC_DISALLOW_IN_FILE,
							   check_expiring_as, NULL, NULL);
	define_flag(WRITE_MODE_UNINDEXED,
				"Set by an import into a distributed table.");
	define_flag(WRITE_MODE_MIGRATION,
				"Set by the migration of a distributed table.");
}

void
shard_write_mode_pass(WriteMode mode, bool on)
{
	bool began = nodes_begin_writing();

	if (mode == WRITE_MODE_EXPIRY)
		nodes_set(setting_names[mode], on ? session_user_name() : "");
	else
		nodes_set(setting_names[mode], on ? "on" : "off");
	nodes_end_writing(began);
}

bool
shard_write_mode_is_on(WriteMode mode)
{
	return mode == WRITE_MODE_EXPIRY ? *expiring_as != '\0' : is_on[mode];
}

bool
shard_row_is_expiring(Relation partition)
{
	return shard_write_mode_is_on(WRITE_MODE_EXPIRY) &&
		   GetSessionUserId() == partition->rd_rel->relowner &&
		   !write_is_by_trigger();
}
