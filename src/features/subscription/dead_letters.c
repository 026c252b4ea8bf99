/*
 * The rows of dynamo_internal.dead_letters.
 *
 * A dead letter may be the only copy of a change, so it outlives its
 * subscription, and goes by the subscription's names and role.  A redrive
 * marks it with the subscription's id, and it stays until it is accepted.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "core/table/definition.h"
#include "core/util/config.h"
#include "features/subscription/dead_letters.h"
#include "features/subscription/feature.h"

#define LETTERS "dynamo_internal.dead_letters"
#define OF_THE_SUBSCRIPTION \
	" WHERE table_name = $1 AND name = $2 AND role = $3 "
#define OF_THE_PART " WHERE redrive_to = $1 AND event_id = ANY ($2)"

/* The dead letters are counted this often on the way to their limit. */
#define COUNTS_PER_LIMIT 100

static Arguments
arguments_of_names(const Subscription *subscription)
{
	Arguments arguments = arguments_of_text(subscription->table_name);

	argument_add_text(&arguments, subscription->name);
	argument_add(&arguments, REGROLEOID, ObjectIdGetDatum(subscription->role));
	return arguments;
}

static Arguments
arguments_of_part(const Subscription *subscription, BatchPart part)
{
	Arguments arguments = arguments_of_text(subscription->id);
	ArrayBuildState *ids = initArrayResult(TEXTOID, CurrentMemoryContext,
										   true);

	for (int i = 0; i < part.count; i++)
		accumArrayResult(ids,
						 CStringGetTextDatum(
							 json_get_cstring(batch_record(part.batch, i),
											  "eventID")),
						 false, TEXTOID, CurrentMemoryContext);
	argument_add_array(&arguments, ids);
	return arguments;
}

/* Counting for each new letter would take time in the square of the limit. */
bool
dead_letters_have_room(const Subscription *subscription, int count)
{
	int64 step = Max(setting_max_dead_letters / COUNTS_PER_LIMIT, 1);
	int64 total = subscription->total_dead_letters;
	Arguments arguments = arguments_of_names(subscription);
	int64 present = 0;

	if (total % step != 0 && total % step + count <= step)
		return true;
	statement_run_internal("SELECT count(*) FROM " LETTERS OF_THE_SUBSCRIPTION,
						   &arguments, collect_int64, &present);
	return present < setting_max_dead_letters;
}

static void
put_back(const Subscription *subscription, BatchPart part, const char *error,
		 int64 attempts)
{
	Arguments arguments = arguments_of_part(subscription, part);

	argument_add_text(&arguments, error);
	argument_add(&arguments, INT8OID, Int64GetDatum(attempts));
	statement_run_internal("UPDATE " LETTERS " SET redrive_to = NULL, "
						   "error = $3, attempts = attempts + $4, "
						   "failed_at = clock_timestamp()" OF_THE_PART,
						   &arguments, NULL, NULL);
}

/* A record is there already if its subscription was moved back. */
static void
insert(const Subscription *subscription, BatchPart part, const char *error,
	   int64 attempts)
{
	Arguments arguments = arguments_of_names(subscription);
	Json *records = json_new(JSON_ARRAY);
	ArrayBuildState *buckets = NULL;

	for (int i = 0; i < part.count; i++)
	{
		json_append(records, batch_record(part.batch, i));
		buckets =
			accumArrayResult(buckets,
							 Int32GetDatum(part.batch->entries[i].bucket),
							 false, INT4OID, CurrentMemoryContext);
	}
	argument_add(&arguments, JSONBOID,
				 PointerGetDatum(json_to_jsonb(records)));
	argument_add_array(&arguments, buckets);
	argument_add_text(&arguments, error);
	argument_add(&arguments, INT8OID, Int64GetDatum(attempts));
	argument_add(&arguments, INT8OID, Int64GetDatum(subscription->stream_id));
	statement_run_internal(
		"INSERT INTO " LETTERS " AS letter (table_name, name, role, event_id, "
		"table_id, sequence_number, bucket, record, error, attempts, "
		"failed_at) SELECT $1, $2, $3, record ->> 'eventID', "
		"(SELECT table_id FROM dynamo_internal.streams WHERE id = $8), "
		"(record #>> '{dynamodb,SequenceNumber}')::numeric, bucket, record, "
		"$6, $7, clock_timestamp() "
		"FROM ROWS FROM (jsonb_array_elements($4), unnest($5)) "
		"AS failed (record, bucket) "
		"ON CONFLICT (table_name, name, role, event_id) DO UPDATE "
		"SET error = $6, attempts = letter.attempts + $7, "
		"failed_at = clock_timestamp()",
		&arguments, NULL, NULL);
}

void
dead_letters_add(const Subscription *subscription, BatchPart part,
				 const char *error, int64 attempts)
{
	if (part.batch->is_redrive)
		put_back(subscription, part, error, attempts);
	else
		insert(subscription, part, error, attempts);
}

/*
 * A deleted table's records must not reach the subscription of a new table
 * with the same name, nor the reverse.
 */
int64
dead_letters_redrive(const Subscription *subscription, const Table *table)
{
	Arguments arguments = arguments_of_names(subscription);

	argument_add_text(&arguments, subscription->id);
	argument_add_text(&arguments, table ? table_id(table) : "");
	argument_add(&arguments, BOOLOID,
				 BoolGetDatum(subscription->table_is_deleted));
	argument_add(&arguments, INT8OID, Int64GetDatum(subscription->stream_id));
	return (int64) statement_run_internal(
		"UPDATE " LETTERS
		" SET redrive_to = $4, redriven_at = CASE WHEN redrive_to = $4 THEN redriven_at ELSE now() END" OF_THE_SUBSCRIPTION
		"AND CASE WHEN $6 THEN coalesce(table_id = (SELECT s.table_id "
		"FROM dynamo_internal.streams s WHERE s.id = $7), table_id <> $5) "
		"ELSE coalesce(table_id = $5, true) END",
		&arguments, NULL, NULL);
}

/* A dead letter's age counts from its redrive. */
static bool
add_to_batch(TupleTableSlot *row, void *context)
{
	Batch *batch = context;
	const Json *record = json_from_jsonb(DatumGetJsonbP(row->tts_values[0]));

	batch->is_redrive = true;
	return batch_add(batch, record,
					 (BatchEntry){.committed_at = DatumGetTimestampTz(
									  row->tts_values[1])}) &&
		   !batch->is_full;
}

void
dead_letters_gather(const Subscription *subscription, BucketSet buckets,
					Batch *batch)
{
	Arguments arguments = arguments_of_text(subscription->id);
	int level = NewGUCNestLevel();

	/* Only the index can give the first rows without reading the rest. */
	config_set_nested("enable_sort", "off");
	argument_add(&arguments, INT8OID, UInt64GetDatum(buckets));
	statement_run_internal("SELECT record, redriven_at FROM " LETTERS
						   " WHERE redrive_to = $1 AND ($2 >> bucket) & 1 = 1 "
						   "ORDER BY sequence_number",
						   &arguments, add_to_batch, batch);
	AtEOXact_GUC(true, level);
}

bool
dead_letters_delete(const Subscription *subscription, BatchPart part)
{
	Arguments arguments = arguments_of_part(subscription, part);

	return statement_run_internal("DELETE FROM " LETTERS OF_THE_PART,
								  &arguments, NULL,
								  NULL) == (uint64) part.count;
}

int64
dead_letters_discard(const char *table_name, const char *name, Datum event_ids)
{
	Arguments arguments = arguments_of_text(table_name);

	argument_add_text(&arguments, name);
	argument_add(&arguments, OIDOID, ObjectIdGetDatum(GetUserId()));
	if (event_ids)
		argument_add(&arguments, TEXTARRAYOID, event_ids);
	return (int64) statement_run_internal(
		psprintf("DELETE FROM " LETTERS " WHERE table_name = $1 AND name = $2 "
				 "AND pg_has_role($3, role, 'USAGE') %s",
				 event_ids ? "AND event_id = ANY ($4)" : ""),
		&arguments, NULL, NULL);
}
