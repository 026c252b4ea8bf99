/* The rows of dynamo_internal.kinesis_destinations. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "core/durability/durability.h"
#include "core/table/definition.h"
#include "core/task/hold.h"
#include "core/util/role.h"
#include "features/kinesis/destination.h"

#define DESTINATIONS "dynamo_internal.kinesis_destinations"

#define SELECT_DESTINATIONS \
	"SELECT id, table_name, stream_arn, time_precision, role, stream, " \
	"checkpoint, failures, coalesce(ceil(1000 * " \
	"extract(epoch FROM retry_at - clock_timestamp())), 0)::bigint, " \
	"is_open, has_ended, break, lockout, dynamo_internal.is_held() " \
	"FROM dynamo_internal.kinesis_states "

enum
{
	COLUMN_ID,
	COLUMN_TABLE_NAME,
	COLUMN_STREAM_ARN,
	COLUMN_PRECISION,
	COLUMN_ROLE,
	COLUMN_STREAM,
	COLUMN_CHECKPOINT,
	COLUMN_FAILURES,
	COLUMN_RETRY_IN,
	COLUMN_IS_OPEN,
	COLUMN_HAS_ENDED,
	COLUMN_BREAK,
	COLUMN_LOCKOUT,
	COLUMN_IS_HELD
};

static const char *
text_or_null(const TupleTableSlot *row, int column)
{
	return row->tts_isnull[column] ?
			   NULL :
			   TextDatumGetCString(row->tts_values[column]);
}

static bool
collect_destination(TupleTableSlot *row, void *list)
{
	Destination *destination = palloc(sizeof(Destination));
	const Datum *values = row->tts_values;

	*destination = (Destination){
		.id = text_or_null(row, COLUMN_ID),
		.table_name = text_or_null(row, COLUMN_TABLE_NAME),
		.stream_arn = text_or_null(row, COLUMN_STREAM_ARN),
		.precision = text_or_null(row, COLUMN_PRECISION),
		.role = DatumGetObjectId(values[COLUMN_ROLE]),
		.stream_id = DatumGetInt64(values[COLUMN_STREAM]),
		.checkpoint = DatumGetInt64(values[COLUMN_CHECKPOINT]),
		.failures = DatumGetInt32(values[COLUMN_FAILURES]),
		.retry_in = DatumGetInt64(values[COLUMN_RETRY_IN]),
		.is_open = DatumGetBool(values[COLUMN_IS_OPEN]),
		.has_ended = DatumGetBool(values[COLUMN_HAS_ENDED]),
		.broken_because = text_or_null(row, COLUMN_BREAK),
		.paused_because = text_or_null(row, COLUMN_LOCKOUT),
		.is_held = DatumGetBool(values[COLUMN_IS_HELD]),
	};
	*(List **) list = lappend(*(List **) list, destination);
	return true;
}

static Destination *
find_one(const char *sql, const Arguments *arguments)
{
	List *found = NIL;

	statement_run_internal(sql, arguments, collect_destination, &found);
	return found != NIL ? linitial(found) : NULL;
}

Destination *
destination_of(const Table *table)
{
	Arguments arguments = arguments_of_text(table->name);

	argument_add_text(&arguments, table_id(table));
	durability_note_read_of_all();
	return find_one(SELECT_DESTINATIONS
					"WHERE table_name = $1 AND table_id = $2",
					&arguments);
}

Destination *
destination_try_lock(const char *id)
{
	Arguments arguments = arguments_of_text(id);

	if (statement_run_internal("SELECT FROM " DESTINATIONS
							   " WHERE id = $1 FOR UPDATE SKIP LOCKED",
							   &arguments, NULL, NULL) == 0)
		return NULL;
	return find_one(SELECT_DESTINATIONS "WHERE id = $1", &arguments);
}

bool
destinations_exist(void)
{
	return statement_run_internal("SELECT FROM " DESTINATIONS " LIMIT 1", NULL,
								  NULL, NULL) > 0;
}

List *
destinations_pending(void)
{
	List *pending = NIL;

	if (extension_is_installed() && destinations_exist() && !hold_is_on())
		statement_run_internal(SELECT_DESTINATIONS
							   "WHERE id IS NOT NULL AND records > 0 "
							   "AND break IS NULL",
							   NULL, collect_destination, &pending);
	return pending;
}

static void
change_rows(const char *sql, const Arguments *arguments)
{
	statement_run_internal(sql, arguments, NULL, NULL);
	durability_note_write_of_all();
}

void
destination_insert(const Table *table, const Destination *destination,
				   const Principals *principals)
{
	Arguments arguments = arguments_of_text(table->name);

	argument_add_text(&arguments, table_id(table));
	change_rows("DELETE FROM " DESTINATIONS
				" WHERE table_name = $1 AND table_id = $2",
				&arguments);

	argument_add_text(&arguments, destination->stream_arn);
	argument_add_text(&arguments, destination->precision);
	argument_add(&arguments, INT8OID, Int64GetDatum(destination->stream_id));
	argument_add(&arguments, OIDOID, ObjectIdGetDatum(principals->role));
	argument_add(&arguments, BOOLOID, BoolGetDatum(principals->had_login));
	lockout_add_creator(&arguments, principals);

	/* Only an old snapshot misses a row, and then this fails to serialize. */
	change_rows("INSERT INTO " DESTINATIONS " (table_name, table_id, "
				"stream_arn, time_precision, stream, role, had_login, "
				"creator, creator_had_login) "
				"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) "
				"ON CONFLICT DO NOTHING",
				&arguments);
}

void
destination_set_precision(const Destination *destination)
{
	Arguments arguments = arguments_of_text(destination->id);

	argument_add_text(&arguments, destination->precision);
	change_rows("UPDATE " DESTINATIONS
				" SET time_precision = $2 WHERE id = $1",
				&arguments);
}

void
destination_disable(const Destination *destination)
{
	Arguments arguments = arguments_of_text(destination->id);

	change_rows("UPDATE " DESTINATIONS " SET disabled = true WHERE id = $1",
				&arguments);
}

void
destination_delete(const Destination *destination)
{
	Arguments arguments = arguments_of_text(destination->id);

	change_rows("DELETE FROM " DESTINATIONS " WHERE id = $1", &arguments);
}

void
destination_record(const Destination *destination,
				   const KinesisOutcome *outcome)
{
	Arguments arguments = arguments_of_text(destination->id);

	argument_add(&arguments, INT8OID, Int64GetDatum(outcome->checkpoint));
	argument_add(&arguments, INT4OID, Int32GetDatum(outcome->oversized));
	argument_add(&arguments, BOOLOID, BoolGetDatum(outcome->progressed));
	argument_add_text(&arguments, outcome->error);
	argument_add(&arguments, INT8OID, Int64GetDatum(outcome->pause));
	statement_run_internal(
		"UPDATE " DESTINATIONS " SET checkpoint = greatest(checkpoint, $2), "
		"oversized = oversized + $3, "
		"failures = CASE WHEN $4 THEN 0 ELSE failures + 1 END, "
		"delivered_at = CASE WHEN $4 THEN clock_timestamp() "
		"ELSE delivered_at END, "
		"last_error = coalesce($5, last_error), "
		"failed_at = CASE WHEN $5 IS NULL THEN failed_at "
		"ELSE clock_timestamp() END, "
		"retry_at = clock_timestamp() + nullif($6, 0) * interval '1 ms' "
		"WHERE id = $1",
		&arguments, NULL, NULL);
}

int64
destinations_discard(const char *table_name)
{
	Arguments arguments = arguments_of_text(table_name);
	int64 records = -1;

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(GetUserId()));
	statement_run_internal(
		"WITH gone AS (DELETE FROM " DESTINATIONS " d "
		"USING dynamo_internal.kinesis_states s "
		"WHERE d.id = s.id AND d.table_name = $1 "
		"AND (d.disabled OR s.table_is_deleted) "
		"AND (pg_has_role($2, d.role, 'USAGE') "
		"OR pg_has_role($2, s.table_owner, 'USAGE')) RETURNING s.records) "
		"SELECT coalesce(sum(records), 0)::bigint FROM gone "
		"HAVING count(*) > 0",
		&arguments, collect_int64, &records);
	durability_note_write_of_all();
	return records;
}
