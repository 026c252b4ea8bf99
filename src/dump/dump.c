/* The hooks that follow pg_dump, and the script that restores a dump. */
#include "postgres.h"

#include "miscadmin.h"

#include "dump/access.h"
#include "dump/adopt.h"
#include "dump/clean.h"
#include "dump/dump.h"
#include "dump/finish.h"
#include "dump/keep.h"
#include "dump/load.h"
#include "dump/replace.h"
#include "dump/selection.h"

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
}
