/*
 * Keeps a restore from widening access to the tables that were there.
 *
 * Keys and IAM policies belong to roles, so the dump's would also apply to
 * tables that the restore does not replace.  A database that is in use
 * therefore keeps its own.  The triggers in 95_restored_access.sql decide
 * about each row.  This file tells them what the script found when it began,
 * and reports what they leave out.
 *
 * The rows may be loaded by other sessions, as with --jobs or --section, so
 * what the script found is stored in dynamo_internal.last_restore.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/store/restore.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "core/util/utility.h"
#include "features/dump/access.h"
#include "features/dump/parts.h"
#include "features/dump/script.h"

/* What this session's script found.  found_relids is an oid[] as text. */
static bool state_is_known;
static bool was_unused;
static char *found_relids;

/*
 * Lists what the running COPY left out.  It is NULL outside a restore's COPY.
 */
static StringInfo left_out;

static bool
has_catalog(void)
{
	return extension_is_installed() &&
		   OidIsValid(internal_relid("last_restore"));
}

static bool
is_ours(const RangeVar *name)
{
	return name_is_in_schema(name, TABLE_SCHEMA) ||
		   name_is_in_schema(name, INTERNAL_SCHEMA);
}

/* Does the statement create or drop the extension, or one of its tables? */
static bool
creates_or_drops(const Node *node)
{
	const DropStmt *drop = (const DropStmt *) node;

	if (IsA(node, CreateExtensionStmt))
		return strcmp(((const CreateExtensionStmt *) node)->extname,
					  "dynamo") == 0;
	if (IsA(node, DropStmt) && drop->removeType == OBJECT_EXTENSION)
		return strcmp(strVal(linitial(drop->objects)), "dynamo") == 0;
	if (IsA(node, DropStmt) && drop->removeType != OBJECT_TABLE)
		return false;
	return (IsA(node, CreateStmt) || IsA(node, DropStmt)) &&
		   is_ours(script_relation(node));
}

static void
remember(bool unused, const char *relids)
{
	char *earlier = found_relids;

	found_relids = MemoryContextStrdup(TopMemoryContext, relids);
	was_unused = unused;
	state_is_known = true;
	if (earlier != NULL)
		pfree(earlier);
}

static bool
collect_initial_state(TupleTableSlot *row, void *unused)
{
	remember(DatumGetBool(row->tts_values[0]),
			 TextDatumGetCString(row->tts_values[1]));
	return true;
}

/*
 * Notes which tables exist, and whether the database is unused.  With --clean,
 * an IAM policy counts as use even if no table is left, so that the restore
 * never overwrites one.
 */
static void
read_initial_state(bool cleaning)
{
	Arguments arguments = {0};

	argument_add(&arguments, BOOLOID, BoolGetDatum(cleaning));
	statement_run_internal(
		"SELECT count(*) = 0 "
		"AND NOT EXISTS (SELECT FROM dynamo_internal.backups) "
		"AND NOT ($1 AND EXISTS (SELECT FROM dynamo_internal.policies)), "
		"coalesce(array_agg(c.oid), '{}')::text "
		"FROM dynamo_internal.tables JOIN pg_class c ON relname = relation "
		"AND relnamespace = 'dynamo'::regnamespace",
		&arguments, collect_initial_state, NULL);
}

static void
store_initial_state(void)
{
	Arguments arguments = arguments_of_text(found_relids);

	argument_add(&arguments, BOOLOID, BoolGetDatum(was_unused));
	statement_run_internal("UPDATE dynamo_internal.last_restore "
						   "SET found = $1::oid[], was_unused = $2 "
						   "WHERE (found, was_unused) "
						   "IS DISTINCT FROM ($1::oid[], $2)",
						   &arguments, NULL, NULL);
}

/*
 * Runs a CREATE or DROP, and stores what the script found before the first
 * such statement.  Any of them can fail and roll back, so each stores it
 * again.
 */
static void
run_and_store_initial_state(const Utility *utility)
{
	if (!has_catalog())
		remember(true, "{}");
	else if (!state_is_known)
		read_initial_state(IsA(utility->node, DropStmt));
	utility_run(utility);
	CommandCounterIncrement();
	if (has_catalog())
		store_initial_state();
}

static void
report(int level, const char *what)
{
	ereport(level, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("the restore left out %s", what),
			errdetail("The database was in use, so it keeps its own access "
					  "rules. The dump's could widen access to tables that "
					  "are not replaced."),
			errhint("To take the dump's all the same, restore again with "
					"PGOPTIONS='-c dynamo.restore_access=on'."));
}

/*
 * The warning omits the error context, in which COPY would quote the row and
 * its secret.
 */
void
restored_access_report(const char *what)
{
	ErrorContextCallback *context = error_context_stack;

	if (left_out != NULL)
	{
		appendStringInfo(left_out, "%s%s", left_out->len > 0 ? "; " : "",
						 what);
		return;
	}
	error_context_stack = NULL;
	report(WARNING, what);
	error_context_stack = context;
}

/*
 * Runs a COPY, and raises an error if it left rows out, because pg_restore
 * hides warnings.  The COPY commits first, as VACUUM does, since it may have
 * loaded Deny statements.  In a transaction block, the error also undoes the
 * restore of the tables that those protect.
 */
static void
copy_and_report(const Utility *utility)
{
	StringInfo list = makeStringInfo();

	left_out = list;
	PG_TRY();
	{
		utility_run(utility);
	}
	PG_FINALLY();
	{
		left_out = NULL;
	}
	PG_END_TRY();
	if (list->len == 0)
		return;

	/* The list is in the portal's memory, which outlasts the transaction. */
	if (!IsTransactionBlock())
	{
		while (ActiveSnapshotSet())
			PopActiveSnapshot();
		CommitTransactionCommand();
		StartTransactionCommand();
	}
	report(ERROR, list->data);
}

static void
around_utility(const Utility *utility)
{
	const Node *node = utility->node;
	bool restoring = utility->top_level && restore_is_running() && superuser();

	if (utility->top_level && script_begins(node))
		state_is_known = false;
	if (restoring && creates_or_drops(node))
		run_and_store_initial_state(utility);
	else if (restoring && IsA(node, CopyStmt))
		copy_and_report(utility);
	else
		utility_run(utility);
}

void
restored_access_init(void)
{
	utility_wrap(around_utility);
}
