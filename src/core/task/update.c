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

#include "core/task/session.h"
#include "core/task/update.h"
#include "core/util/config.h"
#include "core/util/format.h"
#include "core/util/monotonic.h"
#include "core/util/statement.h"
#include "core/util/utility.h"

/*
 * Readers queue behind a waiting update, so it gives up.  Autovacuum makes way
 * after deadlock_timeout, which is one second by default.
 */
#define LOCK_TIMEOUT_SETTING "2s"

#define RETRY_MILLISECONDS 1000

typedef struct Attempt
{
	const char *database;
	bool updated;
} Attempt;

static int64 not_before;
static char *last_failure;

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
run_update(void *context)
{
	Attempt *attempt = context;

	attempt->database = get_database_name(MyDatabaseId);
	config_set_local("lock_timeout", LOCK_TIMEOUT_SETTING);
	lock_extension();
	if (!format_is_outdated())
		return;

	/* Each node of a Citus cluster updates itself, when it restarts. */
	if (OidIsValid(get_extension_oid("citus", true)))
		config_set_local("citus.enable_ddl_propagation", "off");
	statement_format("ALTER EXTENSION dynamo UPDATE TO '%s'",
					 EXTENSION_VERSION);
	if (format_is_outdated())
		elog(ERROR, "the stored format is older than the extension's version");
	attempt->updated = true;
}

/* A failure that lasts is logged once. */
static void
log_failure(const Attempt *attempt, const ErrorData *error)
{
	if (last_failure != NULL && strcmp(last_failure, error->message) == 0)
		return;
	if (last_failure != NULL)
		pfree(last_failure);
	last_failure = MemoryContextStrdup(TopMemoryContext, error->message);

	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("could not update dynamo in database \"%s\": %s",
				   attempt->database, error->message),
			errdetail("Requests and writes are refused until an attempt "
					  "succeeds."),
			error_is_contention(error) ?
				errhint("Look for a long or prepared transaction that has "
						"used dynamo's tables.") :
				errhint("Run ALTER EXTENSION dynamo UPDATE to see the whole "
						"error."));
}

int64
update_attempt(void)
{
	Attempt attempt = {.database = ""};
	const ErrorData *error;

	/* Every refused request wakes us. */
	if (monotonic_now() < not_before)
		return not_before;

	error = session_run(run_update, &attempt);
	if (error != NULL)
	{
		log_failure(&attempt, error);
		return not_before = monotonic_now() + RETRY_MILLISECONDS;
	}
	if (attempt.updated)
		ereport(LOG, errmsg("updated dynamo to version %s in database \"%s\"",
							EXTENSION_VERSION, attempt.database));
	return monotonic_now();
}
