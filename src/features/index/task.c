/*
 * The duty that keeps global indexes in step with their tables.
 *
 * Each index gets one batch in turn, in a transaction of its own.  One that is
 * locked or failing is left alone for a while, with its error on record.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "core/table/names.h"
#include "core/task/failure.h"
#include "core/task/session.h"
#include "core/util/config.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/settings.h"
#include "core/util/statement.h"
#include "features/index/apply.h"
#include "features/index/backlog.h"
#include "features/index/pressure.h"
#include "features/index/task.h"

#define BATCH_TASKS 500
#define BATCH_TIMEOUT_MILLISECONDS 60000
#define LOCK_TIMEOUT_SETTING "10ms"

/* Gathers a steady trickle of writes into batches, which cost a flush each. */
#define GATHER_MILLISECONDS 5

#define FIRST_RETRY_MILLISECONDS 20
#define LAST_RETRY_MILLISECONDS 2000

typedef struct IndexState
{
	int64 id;
	char table[TABLE_NAME_MAX + 1]; /* empty until it is known */
	Backlog backlog;
	bool error_on_record;
	int64 retry_pause; /* 0 unless the last batch failed */
	int64 retry_at;
	bool listed;
} IndexState;

/* One batch.  Nothing of it reaches the state unless it commits. */
typedef struct Turn
{
	IndexState *state;
	Backlog backlog;
	List *tasks;
	bool full; /* it stopped before the end of the queue */
	bool backfilling;
	const char *error;
} Turn;

static HTAB *states;

static void
limit_waiting(void)
{
	config_set_nested("lock_timeout", LOCK_TIMEOUT_SETTING);
	enable_timeout_after(STATEMENT_TIMEOUT, BATCH_TIMEOUT_MILLISECONDS);
}

static bool
read_registration(TupleTableSlot *row, void *context)
{
	IndexState *state = context;

	text_to_cstring_buffer(DatumGetTextPP(row->tts_values[0]), state->table,
						   sizeof(state->table));
	state->error_on_record = !row->tts_isnull[1];
	return false;
}

/* False for a dropped index, or one that a restore has yet to register. */
static bool
identify(IndexState *state)
{
	Arguments arguments = {0};

	argument_add(&arguments, INT8OID, Int64GetDatum(state->id));
	if (state->table[0] == '\0')
		statement_run_internal("SELECT table_name, error "
							   "FROM dynamo_internal.queued_indexes "
							   "WHERE id = $1",
							   &arguments, read_registration, state);
	return state->table[0] != '\0';
}

static void
record_error(void *context)
{
	Turn *turn = context;

	limit_waiting();
	if (failure_record("queued_indexes", "id",
					   psprintf(INT64_FORMAT, turn->state->id), turn->error))
		ereport(LOG, errmsg("could not maintain an index of table \"%s\": %s",
							turn->state->table, turn->error));
}

static const SecondaryIndex *
open_index(const Table *table, int64 id)
{
	const SecondaryIndex *index = index_find_queued(table, id);

	if (index == NULL || !index_is_complete(table, index))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the index's relation is being restored, or is missing "
					   "or has lost its primary key"));
	queue_lock(id);
	return index;
}

static void
perform_batch(Turn *turn, Table *table, const SecondaryIndex *index)
{
	int done;

	PushActiveSnapshot(GetTransactionSnapshot());
	turn->tasks = backlog_take(&turn->backlog, BATCH_TASKS);
	done = index_apply(table, index, turn->tasks);
	turn->full = done == BATCH_TASKS || done < list_length(turn->tasks);
	if (done < list_length(turn->tasks))
	{
		turn->backlog = turn->state->backlog;
		turn->tasks = backlog_take(&turn->backlog, done);
	}
	queue_remove(turn->tasks);
	PopActiveSnapshot();
}

static void
run_batch(void *context)
{
	Turn *turn = context;
	IndexState *state = turn->state;
	const SecondaryIndex *index;
	Table *table;

	/* Most turns find nothing, and should lock nothing. */
	limit_waiting();
	turn->backlog = state->backlog;
	if (backlog_take(&turn->backlog, 1) == NIL)
	{
		(void) identify(state);
		return;
	}
	turn->backlog = state->backlog;
	if (!identify(state))
		return;

	table = catalog_open_restoring(str_from_cstring(state->table),
								   AccessShareLock);
	index = open_index(table, state->id);
	turn->backfilling = index->backfilling;

	session_become(table->owner);
	perform_batch(turn, table, index);
}

static void
adjust_pressure(const Turn *turn)
{
	if (turn->full && setting_index_max_lag > 0 &&
		TimestampDifferenceExceeds(
			((QueueEntry *) llast(turn->tasks))->queued_at,
			GetCurrentTimestamp(), setting_index_max_lag))
		pressure_apply(turn->state->id, list_length(turn->tasks) / 2);
	else
		pressure_release(turn->state->id);
}

static int64
fail_turn(Turn *turn, const ErrorData *error)
{
	IndexState *state = turn->state;

	pressure_release(state->id);
	turn->error = error->message;
	state->error_on_record = true;
	(void) session_run(record_error, turn);
	state->table[0] = '\0'; /* it may have been dropped */

	state->retry_pause = Min(Max(2 * state->retry_pause,
								 FIRST_RETRY_MILLISECONDS),
							 LAST_RETRY_MILLISECONDS);
	state->retry_at = monotonic_now() + state->retry_pause;
	return state->retry_at;
}

/* Returns when the index wants its next turn. */
static int64
take_turn(IndexState *state, bool *trickle)
{
	Turn turn = {state};
	ErrorData *error;

	if (state->retry_at > monotonic_now())
		return state->retry_at;
	error = session_run(run_batch, &turn);
	if (error != NULL)
		return fail_turn(&turn, error);

	backlog_keep(&state->backlog, &turn.backlog);
	adjust_pressure(&turn);
	state->retry_pause = 0;
	if (state->error_on_record)
		state->error_on_record = session_run(record_error, &turn) != NULL;

	*trickle |= turn.tasks != NIL;
	return turn.full || turn.backfilling ? 0 : NEVER;
}

static IndexState *
state_of(int64 id)
{
	bool found;
	IndexState *state = hash_search(states, &id, HASH_ENTER, &found);

	if (!found)
		*state = (IndexState){id, .backlog = {id}};
	return state;
}

static bool
note_failing(TupleTableSlot *row, void *unused)
{
	state_of(DatumGetInt64(row->tts_values[0]))->error_on_record = true;
	return true;
}

static void
list_indexes(void *installed)
{
	static bool errors_read;
	ListCell *cell;

	limit_waiting();
	*(bool *) installed = extension_is_installed();
	if (!*(bool *) installed)
		return;
	if (!errors_read)
		statement_run_internal("SELECT id FROM dynamo_internal.queued_indexes "
							   "WHERE error IS NOT NULL",
							   NULL, note_failing, NULL);
	errors_read = true;
	foreach(cell, queue_index_ids())
		state_of(*(int64 *) lfirst(cell))->listed = true;
}

/* An error must be taken off the record even if TRUNCATE took the tasks. */
static List *
indexes_to_serve(bool installed)
{
	List *wanted = NIL;
	HASH_SEQ_STATUS scan;
	IndexState *state;

	hash_seq_init(&scan, states);
	while ((state = hash_seq_search(&scan)) != NULL)
	{
		if (installed && (state->listed || state->error_on_record))
		{
			state->listed = false;
			wanted = lappend(wanted, state);
			continue;
		}
		backlog_keep(&state->backlog, &(Backlog){0});
		hash_search(states, &state->id, HASH_REMOVE, NULL);
	}
	return wanted;
}

int64
indexes_duty(void)
{
	HASHCTL layout = {.keysize = sizeof(int64),
					  .entrysize = sizeof(IndexState)};
	ListCell *cell;
	int64 next = NEVER;
	bool installed = false;
	bool trickle = false;

	if (states == NULL)
		states = hash_create("dynamo index states", 64, &layout,
							 HASH_ELEM | HASH_BLOBS);
	if (session_run(list_indexes, &installed) != NULL)
		return monotonic_now() + FIRST_RETRY_MILLISECONDS;
	foreach(cell, indexes_to_serve(installed))
	{
		int64 wanted = take_turn(lfirst(cell), &trickle);

		next = Min(next, wanted);
	}

	if (trickle && next != 0)
		pg_usleep(GATHER_MILLISECONDS * 1000L);
	return next;
}
