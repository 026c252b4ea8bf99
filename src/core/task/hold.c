/*
 * The hold on a server that was restored from a backup.
 *
 * A restore leaves one or both of these marks in the data directory:
 *
 * - A file of ours, which the postmaster writes when it starts from a backup
 *   and not as a standby.
 * - A line in the timeline's history, when recovery had a target.  That is
 *   there even if the library was loaded only afterwards.
 *
 * Either is in place before any worker can start.  A database is held until
 * dynamo_internal.restores lists each mark as released.  That is a table so
 * that a release reaches the standbys, and a later failover is not held.
 */
#include "postgres.h"

#include <unistd.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "commands/dbcommands.h"
#include "common/string.h"
#include "miscadmin.h"
#include "nodes/value.h"
#include "postmaster/bgworker.h"
#include "storage/fd.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "core/task/hold.h"
#include "core/task/schedule.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "core/util/str.h"

#define MARK_FILE "dynamo_restored"
#define MARK_TEMPORARY_FILE MARK_FILE ".tmp"

#define COLUMN_MARK 1
#define COLUMN_RELEASED_AT 2

#define RELEASE_HINT \
	"If this server replaces the one that was backed up, a superuser can " \
	"call dynamo_release_hold()."

/* PostgreSQL's untranslated reason for any other new timeline. */
#define NO_TARGET "no recovery target specified"

static bool
file_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static void
write_mark(void)
{
	FILE *file = AllocateFile(MARK_TEMPORARY_FILE, "w");

	if (file == NULL ||
		fprintf(file, "started from a backup at %s\n",
				timestamptz_to_str(GetCurrentTimestamp())) < 0 ||
		FreeFile(file) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write file \"%s\": %m",
					   MARK_TEMPORARY_FILE));
	(void) durable_rename(MARK_TEMPORARY_FILE, MARK_FILE, ERROR);
}

/* A standby is held only if its primary is, which the table tells it. */
void
hold_init(void)
{
	if (file_exists(STANDBY_SIGNAL_FILE))
	{
		if (file_exists(MARK_FILE))
			(void) durable_unlink(MARK_FILE, ERROR);
	}
	else if (file_exists(RECOVERY_SIGNAL_FILE) ||
			 file_exists(BACKUP_LABEL_FILE))
		write_mark();
}

/* NIL if there is no such file.  The lines lose their ends. */
static List *
read_lines(const char *path)
{
	FILE *file = AllocateFile(path, "r");
	List *lines = NIL;
	char *line;

	if (file == NULL && errno == ENOENT)
		return NIL;
	while (file != NULL && (line = pg_get_line(file, NULL)) != NULL)
	{
		(void) pg_strip_crlf(line);
		lines = lappend(lines, line);
	}
	if (file == NULL || ferror(file))
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read file \"%s\": %m", path));
	(void) FreeFile(file);
	return lines;
}

/* A line has a timeline, a position and a reason, with tabs between. */
static bool
is_recovery_to_target(const char *history_line)
{
	Str reason = str_from_cstring(history_line);

	(void) str_split(&reason, '\t');
	(void) str_split(&reason, '\t');
	return is_digit(history_line[0]) && reason.len > 0 &&
		   !str_is(reason, NO_TARGET);
}

/* The name of a restore point may be in any encoding. */
static char *
as_ascii(char *text)
{
	for (char *c = text; *c != '\0'; c++)
	{
		if (IS_HIGHBIT_SET(*c))
			*c = '?';
	}
	return text;
}

const char *
hold_last_target(void)
{
	char path[MAXPGPATH];
	const char *last = NULL;
	ListCell *cell;
	List *history;

	if (RecoveryInProgress())
		return NULL;
	TLHistoryFilePath(path, GetWALInsertionTimeLine());
	history = read_lines(path);
	foreach(cell, history)
	{
		if (is_recovery_to_target(lfirst(cell)))
			last = as_ascii(lfirst(cell));
	}
	return last;
}

/* Of String.  The marks cannot change once recovery has ended. */
static const List *
server_marks(void)
{
	static List *final_marks;
	static bool are_final;
	bool in_recovery = RecoveryInProgress();
	List *marks = NIL;
	const char *target;
	List *lines;
	MemoryContext outer;

	if (are_final)
		return final_marks;
	lines = read_lines(MARK_FILE);
	if (lines != NIL)
		marks = lappend(marks, makeString(linitial(lines)));
	target = hold_last_target();
	if (target != NULL)
		marks = lappend(marks, makeString((char *) target));
	if (in_recovery)
		return marks;

	outer = MemoryContextSwitchTo(TopMemoryContext);
	final_marks = copyObjectImpl(marks);
	are_final = true;
	MemoryContextSwitchTo(outer);
	return marks;
}

/* It runs no SQL, so that an apply worker can ask as it commits. */
bool
hold_is_on(void)
{
	List *unreleased = list_copy(server_marks());
	Relation restores = table_open(internal_relid("restores"),
								   AccessShareLock);
	TupleDesc columns = RelationGetDescr(restores);
	SysScanDesc scan = systable_beginscan(restores, InvalidOid, false, NULL, 0,
										  NULL);
	HeapTuple row;

	while ((row = systable_getnext(scan)) != NULL)
	{
		bool is_null;
		Datum value = heap_getattr(row, COLUMN_MARK, columns, &is_null);
		String *mark = makeString(TextDatumGetCString(value));

		unreleased = heap_attisnull(row, COLUMN_RELEASED_AT, columns) ?
						 lappend(unreleased, mark) :
						 list_delete(unreleased, mark);
	}
	systable_endscan(scan);
	table_close(restores, AccessShareLock);
	return unreleased != NIL;
}

void
hold_check(void)
{
	if (hold_is_on())
		ereport(ERROR,
				errcode(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
				errmsg("dynamo is on hold, because this server was restored "
					   "from a backup"),
				errhint(RELEASE_HINT));
}

void
hold_check_in_background(void)
{
	if (MyBgworkerEntry != NULL)
		hold_check();
}

static void
store_marks(void)
{
	const List *marks = server_marks();
	const ListCell *cell;

	foreach(cell, marks)
	{
		Arguments arguments = arguments_of_text(strVal(lfirst(cell)));

		statement_run_internal("INSERT INTO dynamo_internal.restores "
							   "VALUES ($1) ON CONFLICT DO NOTHING",
							   &arguments, NULL, NULL);
	}
}

/* The rows carry the hold to standbys, and through pg_upgrade. */
void
hold_record(void)
{
	if (!hold_is_on())
		return;
	store_marks();
	if (statement_run_internal(
			"UPDATE dynamo_internal.restores "
			"SET logged_at = pg_postmaster_start_time() "
			"WHERE released_at IS NULL "
			"AND logged_at IS DISTINCT FROM pg_postmaster_start_time()",
			NULL, NULL, NULL) > 0)
		ereport(WARNING,
				errmsg("dynamo is on hold in database \"%s\", because this "
					   "server was restored from a backup",
					   get_database_name(MyDatabaseId)),
				errdetail("Subscriptions, other regions, and background jobs "
						  "that reach outside the database are waiting."),
				errhint(RELEASE_HINT));
}

void
hold_release(void)
{
	store_marks();
	if (statement_run_internal("UPDATE dynamo_internal.restores "
							   "SET released_at = now() "
							   "WHERE released_at IS NULL",
							   NULL, NULL, NULL) > 0)
		tasks_wake_all_at_commit();
}
