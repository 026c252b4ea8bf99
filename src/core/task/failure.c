/*
 * Logs a task's errors, and keeps the latest in dynamo_internal.task_errors.
 *
 * That is a table so that it outlasts the worker, and standbys can show it. An
 * error is logged first, since whatever caused it may keep it out of the
 * table.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "core/task/failure.h"
#include "core/task/session.h"
#include "core/util/catch.h"
#include "core/util/config.h"
#include "core/util/format.h"
#include "core/util/role.h"
#include "core/util/statement.h"

#define LOCK_TIMEOUT_SETTING "100ms"

/* Messages that keep changing must not use up memory. */
#define MAX_LOGGED 64

typedef struct FailureRow
{
	const Task *task;
	const Work *work;
	const char *error; /* NULL deletes the row */
} FailureRow;

/* Returns false if the message had been noted already. */
static bool
note_logged(Work *work, const char *message)
{
	int hash = (int) hash_bytes((const unsigned char *) message,
								(int) strlen(message));
	MemoryContext outer;

	if (list_member_int(work->logged, hash))
		return false;
	if (list_length(work->logged) == MAX_LOGGED)
		work->logged = list_delete_first(work->logged);
	outer = MemoryContextSwitchTo(work->memory);
	work->logged = lappend_int(work->logged, hash);
	MemoryContextSwitchTo(outer);
	return true;
}

void
failure_log(const Task *task, Work *work, const ErrorData *error)
{
	ErrorData report = *error;

	if (!note_logged(work, error->message))
		return;
	if (task->action != NULL && *work->subject != '\0')
		report.message = psprintf("could not %s \"%s\": %s", task->action,
								  work->subject, error->message);
	else
		report.message = psprintf("dynamo's task \"%s\" failed: %s",
								  task->name, error->message);
	if (task->hint != NULL)
		report.hint = pstrdup(task->hint);
	error_log(&report);
}

void
failure_forget(const Task *task, const char *key)
{
	Arguments arguments = {.nulls = {[1] = key == NULL}};

	argument_add_text(&arguments, task->name);
	argument_add_text(&arguments, key ? key : "");
	statement_run_internal("DELETE FROM dynamo_internal.task_errors "
						   "WHERE task = $1 AND key = coalesce($2, key)",
						   &arguments, NULL, NULL);
}

/* A database that awaits its update has no such table yet. */
static bool
has_table(void)
{
	config_set_nested("lock_timeout", LOCK_TIMEOUT_SETTING);
	return extension_is_installed() && !format_is_outdated();
}

/* A failure that repeats itself writes nothing. */
static void
write_row(void *context)
{
	const FailureRow *row = context;
	Arguments arguments = arguments_of_text(row->task->name);

	if (!has_table())
		return;
	if (row->error == NULL)
	{
		failure_forget(row->task, row->work->key);
		return;
	}
	argument_add_text(&arguments, row->work->key);
	argument_add_text(&arguments, row->work->subject);
	argument_add(&arguments, BOOLOID, BoolGetDatum(row->work->is_table));
	argument_add_text(&arguments, row->error);
	statement_run_internal(
		"INSERT INTO dynamo_internal.task_errors "
		"SELECT $1, $2, $3, (SELECT name FROM dynamo_internal.tables "
		"WHERE $4 AND name = $3 FOR KEY SHARE), $5, now() "
		"WHERE NOT EXISTS (SELECT FROM dynamo_internal.task_errors "
		"WHERE (task, key, subject, error) = ($1, $2, $3, $5)) "
		"ON CONFLICT (task, key) DO UPDATE SET subject = $3, "
		"table_name = excluded.table_name, error = $5",
		&arguments, NULL, NULL);
}

static bool
try_to_write(const Task *task, Work *work, const char *message)
{
	const ErrorData *error = session_run(write_row,
										 &(FailureRow){task, work, message});

	if (error != NULL && !error_is_contention(error))
		failure_log(task, work, error);
	return error == NULL;
}

void
failure_record(const Task *task, Work *work, const ErrorData *error)
{
	(void) try_to_write(task, work, error->message);
	work->has_error_row = true;
	work->is_row_stale = false;
}

void
failure_clear(const Task *task, Work *work)
{
	work->is_row_stale = work->has_error_row &&
						 !try_to_write(task, work, NULL);
	if (work->is_row_stale)
		return;
	work->has_error_row = false;
	list_free(work->logged);
	work->logged = NIL;
}

static bool
collect_failure(TupleTableSlot *row, void *failures)
{
	RecordedFailure *failure = palloc(sizeof(RecordedFailure));

	*failure = (RecordedFailure){TextDatumGetCString(row->tts_values[0]),
								 TextDatumGetCString(row->tts_values[1]),
								 TextDatumGetCString(row->tts_values[2]),
								 TimestampDifferenceMilliseconds(
									 DatumGetTimestampTz(row->tts_values[3]),
									 GetCurrentTimestamp())};
	*(List **) failures = lappend(*(List **) failures, failure);
	return true;
}

static void
read_rows(void *failures)
{
	if (has_table())
		statement_run_internal("SELECT task, key, error, failing_since "
							   "FROM dynamo_internal.task_errors",
							   NULL, collect_failure, failures);
}

/* The tasks must go on even if this table is out of reach. */
bool
failures_read(List **failures)
{
	const ErrorData *error = session_run(read_rows, failures);

	if (error != NULL && error_is_contention(error))
		return false;
	if (error != NULL)
		error_log(error);
	return true;
}

void
failure_adopt(Work *work, const RecordedFailure *failure)
{
	work->has_error_row = true;
	work->inherited_pause = failure->age;
	(void) note_logged(work, failure->error);
}
