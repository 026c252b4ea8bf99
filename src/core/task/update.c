/*
 * Updates a database to the library's version.
 *
 * The library serves only its own catalog, so a database is closed from the
 * restart until its update commits.  The launcher sends an upkeep worker into
 * every database of a primary, and that worker does this before anything else.
 */
#include "postgres.h"

#include "catalog/pg_extension.h"
#include "commands/dbcommands.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"

#include "core/task/round.h"
#include "core/task/update.h"
#include "core/util/format.h"
#include "core/util/monotonic.h"
#include "core/util/statement.h"
#include "core/util/utility.h"

/*
 * ALTER EXTENSION reads the version without a lock, so an administrator's
 * update would fail beside ours.  With this, the second finds nothing to do.
 */
static void
lock_extension(void)
{
	Oid extension = get_extension_oid("dynamo", true);

	if (OidIsValid(extension))
		LockDatabaseObject(ExtensionRelationId, extension, 0,
						   ShareUpdateExclusiveLock);
}

static void
around_utility(const Utility *utility)
{
	const Node *node = utility->node;

	if (IsA(node, AlterExtensionStmt) &&
		strcmp(((const AlterExtensionStmt *) node)->extname, "dynamo") == 0)
		lock_extension();
	utility_run(utility);
}

void
update_init(void)
{
	utility_wrap(around_utility);
}

static void
list_database(void)
{
	if (format_is_outdated())
		task_work("database", get_database_name(MyDatabaseId))->due = 0;
}

static void
update(void *updated)
{
	lock_extension();
	if (!format_is_outdated())
		return;
	statement_format("ALTER EXTENSION dynamo UPDATE TO '%s'",
					 EXTENSION_VERSION);
	if (format_is_outdated())
		elog(ERROR, "the stored format is older than the extension's version");
	*(bool *) updated = true;
}

static int64
run(Work *work)
{
	bool updated = false;

	if (task_transaction(work, update, &updated) == NULL && updated)
		ereport(LOG, errmsg("updated dynamo to version %s in database \"%s\"",
							EXTENSION_VERSION, work->subject));
	return NEVER;
}

/*
 * Readers queue behind a waiting update, so it gives up.  Autovacuum makes way
 * after deadlock_timeout, which is one second by default.
 */
const Task update_task = {
	.name = "update",
	.action = "update dynamo in database",
	.hint = "Requests and writes are refused until an attempt succeeds. "
			"Look for a long or prepared transaction that has used dynamo's "
			"tables, or run ALTER EXTENSION dynamo UPDATE to see the error.",
	.settings = TASK_SETTINGS("lock_timeout", "2s"),
	.backoff = {1000, 1000},
	.list = list_database,
	.run = run,
};
