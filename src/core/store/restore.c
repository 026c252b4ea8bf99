/*
 * Tells whether a session is restoring a dump, or still restoring a table.
 *
 * The primary key opens a table to the API, but its other indexes, triggers
 * and foreign keys come later, and nothing marks the end of a restore.  Work
 * that depends on those waits for the restoring sessions to disconnect.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "core/store/restore.h"
#include "core/task/schedule.h"
#include "core/util/lock.h"

/* These conflict with each other, and neither does with itself. */
#define RESTORING RowExclusiveLock
#define NOT_RESTORING ShareLock

/* The extension's own statements set a search_path, and so never count. */
bool
restore_is_running(void)
{
	return !check_function_bodies && namespace_search_path[0] == '\0' &&
		   !IsBinaryUpgrade;
}

int
restore_errhint_whole(const char *relation, const char *prefix)
{
	return errhint("To dump this table, use pg_dump -t 'dynamo.\"%s\"' -t "
				   "'dynamo_internal.\"%s\"*'. To leave it out, give -T the "
				   "same two patterns. For all tables, use pg_dump -e dynamo "
				   "-n dynamo -n dynamo_internal, or pg_restore with both of "
				   "those -n options.",
				   relation, prefix);
}

static LockId
restore_lock(const char *table_name)
{
	return lock_id(LOCK_RESTORE, str_from_cstring(table_name), 0);
}

void
restore_note(const char *table_name)
{
	lock_acquire_for_session(restore_lock(table_name), RESTORING);
	tasks_wake_all_at_commit();
}

bool
restore_is_finished(const char *table_name)
{
	return lock_try(restore_lock(table_name), NOT_RESTORING);
}

void
restore_require_finished(const char *table_name)
{
	if (!restore_is_finished(table_name))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("the session that restored the table is still "
					   "connected"));
}
