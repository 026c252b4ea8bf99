/*
 * Proves, for a cut-over, that a migration's table has every change.
 *
 * An open shard never says that it has no more records, so silence proves
 * nothing.  Either of two proofs shows that the table has every write that the
 * source acknowledged before the cut-over was requested.
 *
 * By comparison: a consistent scan of the whole source, begun after the
 * request, finds no difference.  Only the job writes the table, and any change
 * but an expiry starts the comparison again.  So each local item was read from
 * the source before the scan began, and found there again afterwards.  The
 * table thus equals the source as of the scan's start, however far behind the
 * stream is.  A comparison that finds differences repairs them, as the copy
 * would, and another comparison must follow.
 *
 * By the stream: it was still enabled after the request, and has since been
 * disabled and read to its end, with no possible gap.  Writes after it was
 * disabled would leave no trace, so any sign of a late writer rules this proof
 * out.
 *
 * The quiet times before and after a comparison are no part of the proof.
 * They only catch a writer that the user believes to have stopped.
 */
#include "postgres.h"

#include "utils/json.h"
#include "utils/timestamp.h"

#include "core/item/binary.h"
#include "core/item/stored.h"
#include "core/item/typed.h"
#include "core/store/row.h"
#include "core/table/definition.h"
#include "core/util/statement.h"
#include "core/util/wall_clock.h"
#include "features/transfer/migration/comparison.h"
#include "features/transfer/migration/proof.h"

/* Comparisons are limited because each costs a scan of the source. */
#define MAX_UNEQUAL_COMPARISONS 5
#define ERRCODE_STAYS_UNEQUAL ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE

/* This lets a write during the comparison's last pages reach the stream. */
#define LAST_QUIET_MS 2000

static int64
saved(const Job *job, const char *name)
{
	return json_get_integer(job->checkpoint, name, 0);
}

static void
add_one(Json *object, const char *name)
{
	json_set_integer(object, name, json_get_integer(object, name, 0) + 1);
}

void
proof_require_comparison(Job *job, const char *reason)
{
	if (json_get(job->details, "needs_comparison") == NULL)
		json_set(job->details, "needs_comparison", json_new_cstring(reason));
}

bool
proof_is_comparing(const Job *job)
{
	return json_get(job->checkpoint, "comparison") != NULL;
}

static bool
has_expired(const Job *job, const Jsonb *item, int64 now)
{
	const Json *attribute = json_get(job->checkpoint, "ttl_attribute");
	const Value *time =
		attribute ? stored_decode(stored_attribute(item, attribute->text)) :
					NULL;
	double age;

	if (time == NULL || time->type != VALUE_N)
		return false;
	age = (double) now / 1000 - strtod(str_to_cstring(time->text), NULL);
	return age >= 0 && age <= EXPIRY_MAX_AGE_SECONDS;
}

/*
 * Is the change a deletion by time to live?  The source goes on expiring items
 * after its writers have stopped.  We judge by the local item, since the
 * record of another region's expiry looks like any deletion, and a late record
 * of an expiry may find a newer item here.
 */
static bool
is_expiry(const Migration *migration, const RemoteChange *change)
{
	int64 now = wall_clock();
	const Jsonb *item;
	Key key;

	if (!change->deletes)
		return false;
	key = key_from_request(migration->table, typed_parse_item(change->item));
	item = storage_fetch(migration->table, &key);
	return item == NULL ||
		   has_expired(migration->job, item, Max(now, change->time));
}

void
proof_note_change(Migration *migration, const RemoteChange *change)
{
	bool is_late = change->time > migration->cut_over_at;

	if (migration->cut_over_at == 0 || (migration->saw_writer && !is_late))
		return;

	/*
	 * is_expiry() reads the local item, so no put of it may still be pending.
	 */
	if (migration->saw_writer && change->deletes)
		loader_flush(migration->loader);
	if (is_expiry(migration, change))
		return;
	migration->saw_writer = true;
	migration->written_at = Max(migration->written_at, change->time);
}

/*
 * Was the stream still enabled a full step of record time after the cut-over?
 * By then, a writer that is still going has left a record with a later time.
 */
static bool
stream_outlasted_writers(const Migration *migration)
{
	return migration->stream.enabled_at >=
		   migration->cut_over_at + RECORD_TIME_STEP_MS;
}

static bool
stream_can_prove(const Migration *migration)
{
	return migration->has_stream && stream_outlasted_writers(migration) &&
		   saved(migration->job, "written_at") <= migration->cut_over_at &&
		   json_get(migration->job->details, "needs_comparison") == NULL;
}

void
proof_note_round(const Migration *migration)
{
	Job *job = migration->job;

	if (migration->stream.gap != NULL)
		proof_require_comparison(job, migration->stream.gap);
	if (migration->cut_over_at == 0)
		return;

	if (migration->written_at > saved(job, "written_at"))
		json_set_integer(job->checkpoint, "written_at", migration->written_at);
	if (migration->saw_writer)
	{
		json_set_integer(job->checkpoint, "writer_seen_at", wall_clock());
		json_set(job->checkpoint, "comparison", NULL);
		json_set(job->checkpoint, "unequal_comparisons", NULL);
	}
	if (migration->stream.is_disabled && !stream_can_prove(migration))
		proof_require_comparison(
			job, stream_outlasted_writers(migration) ?
					 "the source was written after the cut-over began" :
					 "the stream was disabled too early");
	json_set(job->details, "can_disable_stream",
			 json_new_bool(stream_can_prove(migration)));
}

static Arguments
job_argument(const Job *job)
{
	Arguments arguments = {0};

	argument_add(&arguments, INT8OID, Int64GetDatum(job->id));
	return arguments;
}

static void
forget_keys(const Job *job)
{
	Arguments arguments = job_argument(job);

	statement_run_internal("DELETE FROM dynamo_internal.compared_keys "
						   "WHERE job_id = $1",
						   &arguments, NULL, NULL);
}

static void
save_keys(const Job *job, Json *state, Str digests)
{
	Arguments arguments = job_argument(job);

	if (digests.len == 0)
		return;
	add_one(state, "batches");
	argument_add(&arguments, INT8OID,
				 Int64GetDatum(json_get_integer(state, "batches", 0)));
	argument_add(&arguments, BYTEAOID, bytes_to_datum(digests));
	statement_run_internal("INSERT INTO dynamo_internal.compared_keys "
						   "VALUES ($1, $2, $3)",
						   &arguments, NULL, NULL);
}

static bool
add_saved_keys(TupleTableSlot *row, void *comparison)
{
	bytea *digests = DatumGetByteaPCopy(row->tts_values[0]);

	comparison_add_keys(comparison,
						bytes_from_datum(PointerGetDatum(digests)));
	pfree(digests);
	return true;
}

static void
repair(const Jsonb *key, const Jsonb *source_item, const Jsonb *local_item,
	   void *context)
{
	Migration *migration = context;
	bool deletes = source_item == NULL;

	loader_add(migration->loader,
			   load_prepare(migration->table,
							json_from_jsonb(deletes ? key : source_item),
							deletes, true),
			   0);
	if (!deletes || !has_expired(migration->job, local_item, wall_clock()))
		migration->repairs++;
}

static void
count_repairs(const Migration *migration, Json *state)
{
	Job *job = migration->job;

	if (migration->repairs == 0)
		return;
	json_set(state, "differs", json_new_bool(true));
	json_set_integer(job->details, "repaired",
					 json_get_integer(job->details, "repaired", 0) +
						 migration->repairs);
	proof_require_comparison(job, "a comparison found differences");
}

/*
 * The local items are all read in one step, so that pass needs no checkpoint.
 */
static void
end_comparison(Migration *migration, Comparison *comparison, Json *state)
{
	Job *job = migration->job;
	Arguments arguments = job_argument(job);

	statement_run_internal("SELECT digests FROM dynamo_internal.compared_keys "
						   "WHERE job_id = $1",
						   &arguments, add_saved_keys, comparison);
	comparison_find_extras(comparison);
	loader_flush(migration->loader);
	forget_keys(job);
	count_repairs(migration, state);

	json_set_integer(state, "ended_at", wall_clock());
	if (json_get_bool(state, "differs", false))
	{
		add_one(job->checkpoint, "unequal_comparisons");
		json_set(job->checkpoint, "comparison", NULL);
	}
}

static long
compare(Migration *migration, Json *state)
{
	Job *job = migration->job;
	Comparison *comparison = comparison_begin(migration->table, repair,
											  migration);
	RemoteScan scan = {migration->remote, job->request,
					   json_ensure(state, "scan", JSON_OBJECT),
					   comparison_check_item, comparison};
	long pause = 0;

	migration_waits_for(migration, "the comparison to end");
	if (remote_scan_is_done(&scan))
		end_comparison(migration, comparison, state);
	else
	{
		pause = migration_scan(migration, &scan);
		save_keys(job, state, comparison_take_keys(comparison));
		count_repairs(migration, state);
	}
	json_set_integer(job->details, "compared", remote_scan_items(&scan));
	return pause;
}

/*
 * Fails the job after too many unequal comparisons.  That error undoes its
 * step, so the count is reset by the first step after the job is resumed.
 */
static bool
may_compare_again(Job *job)
{
	if (saved(job, "unequal_comparisons") < MAX_UNEQUAL_COMPARISONS)
		return true;
	if (job->error_code != ERRCODE_STAYS_UNEQUAL)
		ereport(ERROR, errcode(ERRCODE_STAYS_UNEQUAL),
				errmsg("the table still differs from its source after %d "
					   "comparisons",
					   MAX_UNEQUAL_COMPARISONS),
				errhint("Stop the source's writers, and any trigger that "
						"changes items here. Then call dynamo_resume_job()."));
	json_set(job->checkpoint, "unequal_comparisons", NULL);
	return false;
}

static Json *
begin_comparison(Job *job)
{
	Json *state = json_new(JSON_OBJECT);

	forget_keys(job);
	json_set_integer(state, "begun_at", wall_clock());
	json_set(job->checkpoint, "comparison", state);
	add_one(job->details, "comparisons");
	return state;
}

/*
 * Has a round of the stream, begun after that time, found no writer and no
 * shard that is behind?
 */
static bool
is_quiet_until(const Migration *migration, int64 time)
{
	if (!migration->has_stream || migration->stream.has_ended)
		return true;
	if (!migration->stream.is_settled)
		migration_waits_for(migration, "the stream to catch up");
	else if (migration->saw_writer || migration->stream_read_at < time)
		migration_waits_for(migration, "the source's writers to be quiet");
	else
		return true;
	return false;
}

static long
prove(Job *job, const char *proof, int64 as_of)
{
	Datum time = TimestampTzGetDatum(as_of * 1000 - UNIX_EPOCH_OFFSET);

	forget_keys(job);
	json_set(job->details, "proof", json_new_cstring(proof));
	json_set(job->details, "complete_as_of",
			 json_new_cstring(
				 JsonEncodeDateTime(NULL, time, TIMESTAMPTZOID, NULL)));
	return JOB_DONE;
}

long
proof_advance(Migration *migration)
{
	Job *job = migration->job;
	int64 quiet = 1000 * json_get_integer(job->request, "quiet_seconds", 0);
	int64 writer_seen_at = saved(job, "writer_seen_at");
	Json *state = json_get(job->checkpoint, "comparison");
	int64 ended_at;

	Assert(migration->cut_over_at != 0);
	if (migration->stream.is_disabled && stream_can_prove(migration))
	{
		if (migration->stream.has_ended)
			return prove(job, "stream", migration->stream.enabled_at);
		migration_waits_for(migration, "the stream's end");
		return MIGRATION_POLL_MILLISECONDS;
	}

	/*
	 * A comparison must begin after the latest request.  The user may have
	 * asked again, after stopping another writer.
	 */
	if (json_get_integer(state, "begun_at", 0) < migration->cut_over_at)
	{
		json_set(job->checkpoint, "comparison", NULL);
		if (!may_compare_again(job) ||
			!is_quiet_until(migration,
							Max(migration->cut_over_at, writer_seen_at) +
								quiet))
			return MIGRATION_POLL_MILLISECONDS;
		state = begin_comparison(job);
	}

	ended_at = json_get_integer(state, "ended_at", 0);
	if (ended_at == 0)
		return compare(migration, state);
	if (!is_quiet_until(migration, ended_at + Min(quiet, LAST_QUIET_MS)))
		return MIGRATION_POLL_MILLISECONDS;
	return prove(job, "comparison", json_get_integer(state, "begun_at", 0));
}
