/* The hooks that follow pg_dump, and the script that restores a dump. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "core/feature.h"
#include "core/store/restore.h"
#include "core/util/settings.h"
#include "core/util/utility.h"
#include "features/dump/access.h"
#include "features/dump/adopt.h"
#include "features/dump/clean.h"
#include "features/dump/finish.h"
#include "features/dump/keep.h"
#include "features/dump/load.h"
#include "features/dump/old_signature.h"
#include "features/dump/replace.h"
#include "features/dump/selection.h"

/*
 * We recognize a restore by its empty search_path.  Citus's install script
 * sets search_path, and that SET outlasts CREATE EXTENSION, so we undo it.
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

static void
init(void)
{
	static bool restore_access; /* only SQL reads it */

	setting_define_bool("dynamo.restore_access",
						"Has a restore load its keys and policies into a "
						"database that is in use.",
						&restore_access, false, PGC_SUSET);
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
	old_signature_init();
	utility_wrap(keep_restore_recognizable);
}

DEFINE_FEATURE(dump) = {.init = init};
