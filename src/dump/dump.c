/* The hooks that follow pg_dump, and the script that restores a dump. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "base/utility.h"
#include "dump/access.h"
#include "dump/adopt.h"
#include "dump/clean.h"
#include "dump/dump.h"
#include "dump/finish.h"
#include "dump/keep.h"
#include "dump/load.h"
#include "dump/replace.h"
#include "dump/selection.h"
#include "storage/restore.h"

/*
 * A restore is known by its empty search_path, and a SET in an extension's
 * script outlasts that script.  Citus's has one.
 */
static void
keep_restore_recognizable(const Utility *utility)
{
	bool installs = IsA(utility->node, CreateExtensionStmt) &&
					utility->top_level && restore_is_running();

	utility_run(utility);
	if (installs)
		SetConfigOption("search_path", "", PGC_USERSET, PGC_S_SESSION);
}

void
dump_init(void)
{
	adopt_init();

	/* pg_upgrade carries over the files of every relation, ours included. */
	if (IsBinaryUpgrade)
		return;
	selection_init();
	finish_init();
	load_init();
	keep_init();
	replace_init();
	clean_init();
	restored_access_init();
	utility_wrap(keep_restore_recognizable);
}
