/*
 * The task that sends changes to Kinesis.
 *
 * Each destination has at most one request under way, and all destinations'
 * requests overlap.  One transaction checks the role and reads the records.
 * Another moves the checkpoint after the reply, and none is open meanwhile.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"

#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/task/session.h"
#include "core/util/monotonic.h"
#include "features/kinesis/access.h"
#include "features/kinesis/feature.h"
#include "features/kinesis/put_records.h"
#include "features/kinesis/window.h"
#include "features/remote/credentials.h"

/* How soon to come back after meeting a lock, or while STS is being called. */
#define HELD_BACK_MILLISECONDS 50

/* Nothing wakes us when a lockout is lifted, perhaps from another database. */
#define PAUSED_MILLISECONDS 1000

#define RETRY_BACKOFF ((Backoff){50, 20000})

/* The key of the work that waits for replies.  No destination has this id. */
#define REPLIES_KEY "replies"
#define POLL_MILLISECONDS 10
#define MAX_POLLS 10

/* How long the task waits for replies before it gives up its worker. */
#define WIND_DOWN_MILLISECONDS 2000

/* What the task knows of a destination, for as long as that has records. */
typedef struct KinesisState
{
	const Destination *listed;
	RecordWindow window;
	bool is_sending;

	/* The checkpoint has yet to count a record that lost an image. */
	bool has_shrunk;
} KinesisState;

/*
 * One attempt to send records.  Its memory belongs to its Work, so the request
 * is abandoned if the destination is no longer listed.
 */
typedef struct KinesisAttempt
{
	dlist_node node;
	MemoryContextCallback on_free;
	MemoryContext memory;
	Work *work;
	KinesisState *state;
	Destination destination;
	bool held_back;
	List *entries;
	PutRecords *call;
	KinesisOutcome outcome;
} KinesisAttempt;

static dlist_head attempts = DLIST_STATIC_INIT(attempts);

static void
forget_attempt(void *context)
{
	KinesisAttempt *attempt = context;

	dlist_delete(&attempt->node);
}

static KinesisAttempt *
new_attempt(Work *work)
{
	MemoryContext memory = AllocSetContextCreate(work->memory,
												 "dynamo kinesis attempt",
												 ALLOCSET_DEFAULT_SIZES);
	KinesisAttempt *attempt = MemoryContextAlloc(memory,
												 sizeof(KinesisAttempt));
	KinesisState *state = work->state;

	*attempt = (KinesisAttempt){
		.on_free = {forget_attempt, attempt},
		.memory = memory,
		.work = work,
		.state = state,
		.destination = {.id = work->key, .failures = state->listed->failures},
	};
	state->is_sending = true;
	dlist_push_tail(&attempts, &attempt->node);
	MemoryContextRegisterResetCallback(memory, &attempt->on_free);
	return attempt;
}

static void
end_attempt(KinesisAttempt *attempt)
{
	attempt->state->is_sending = false;
	MemoryContextDelete(attempt->memory);
}

/*
 * Locks the stream's table without waiting, and returns the stream as it then
 * is.  Returns NULL if that cannot be done now.
 */
static const Stream *
try_lock_table(int64 stream_id, const Table **table)
{
	const Stream *stream = stream_find(stream_id);

	*table = NULL;
	if (stream == NULL || !OidIsValid(stream->relid))
		return stream;
	if (!ConditionalLockRelationOid(stream->relid, AccessShareLock))
		return NULL;
	*table = catalog_find_relation(stream->relid);
	return *table != NULL ? stream : stream_find(stream_id);
}

static void
start_request(void *context)
{
	KinesisAttempt *attempt = context;
	RecordWindow *window = &attempt->state->window;
	const Table *table;
	const Stream *stream = try_lock_table(attempt->state->listed->stream_id,
										  &table);
	const Destination *destination =
		stream ? destination_try_lock(attempt->destination.id) : NULL;
	const Remote *remote;

	attempt->held_back = true;
	if (destination == NULL || destination->broken_because != NULL ||
		destination->paused_because != NULL)
		return;
	attempt->destination = *destination;
	session_become(destination->role);
	kinesis_check_reader(table, stream);
	remote = kinesis_open_server(destination->stream_arn);
	if (!credentials_are_ready(remote))
		return;

	attempt->entries = window_read(window, destination);
	if (attempt->entries != NIL)
		attempt->call = put_records_start(remote, destination->stream_arn,
										  attempt->entries);

	/* Without entries, the last outcome may only have failed to be stored. */
	attempt->outcome.progressed = window_checkpoint(window) >
								  destination->checkpoint;
	attempt->held_back = attempt->call == NULL && !attempt->outcome.progressed;
}

static void
store_outcome(void *context)
{
	const KinesisAttempt *attempt = context;

	destination_record(&attempt->destination, &attempt->outcome);
}

/*
 * An attempt that got some records through is no failure, since throttling
 * does that all the time.  It only pauses briefly.
 */
static void
conclude(KinesisAttempt *attempt)
{
	KinesisState *state = attempt->state;
	KinesisOutcome *outcome = &attempt->outcome;
	const ErrorData *error;

	outcome->checkpoint = window_checkpoint(&state->window);
	outcome->oversized = state->has_shrunk;
	if (outcome->error != NULL)
		outcome->pause = backoff_pause(RETRY_BACKOFF,
									   outcome->progressed ?
										   0 :
										   attempt->destination.failures);

	error = task_try(store_outcome, attempt);
	attempt->held_back = error != NULL;
	if (error != NULL)
	{
		task_fail_unless_brief(attempt->work, error);
		return;
	}
	if (state->has_shrunk)
		ereport(WARNING,
				errmsg("a change to table \"%s\" was too large for Kinesis, "
					   "and was sent without an image",
					   attempt->work->subject));
	state->has_shrunk = false;
	if (outcome->progressed)
		task_succeed(attempt->work);
	else
		task_fail(attempt->work,
				  &(ErrorData){.message = (char *) outcome->error,
							   .sqlerrcode = ERRCODE_FDW_ERROR});
}

/* Returns the milliseconds until the destination should be checked again. */
static int64
start_attempt(Work *work)
{
	KinesisAttempt *attempt = new_attempt(work);
	MemoryContext outer = MemoryContextSwitchTo(attempt->memory);
	const ErrorData *error = task_try(start_request, attempt);
	bool is_under_way = error == NULL && attempt->call != NULL;
	int64 pause;

	if (error != NULL)
		attempt->outcome = (KinesisOutcome){.error = error->message};
	if (error != NULL || (!is_under_way && !attempt->held_back))
		conclude(attempt);
	MemoryContextSwitchTo(outer);
	if (is_under_way)
	{
		task_work(REPLIES_KEY, NULL)->due = 0;
		return NEVER;
	}
	pause = attempt->held_back ? HELD_BACK_MILLISECONDS : 0;
	end_attempt(attempt);
	return pause;
}

static void
read_reply(void *context)
{
	KinesisAttempt *attempt = context;
	RecordWindow *window = &attempt->state->window;
	PutResult result = put_records_finish(attempt->call);

	attempt->outcome.error = result.error;
	attempt->outcome.progressed = window_settle(window, attempt->entries,
												result.accepted);
	attempt->state->has_shrunk = window->must_shrink && result.error == NULL;

	/* If the smaller entry is refused too, its size was not the trouble. */
	window->must_shrink = result.is_invalid &&
						  entry_size(linitial(attempt->entries)) >
							  ENTRY_SAFE_BYTES;
}

static void
note_no_reply(void *context)
{
	KinesisAttempt *attempt = context;

	attempt->outcome = (KinesisOutcome){
		.error = "there was no reply before the worker had to give way: "
				 "raise max_worker_processes"};
}

static void
finish_attempt(KinesisAttempt *attempt, Callback find_outcome)
{
	MemoryContext outer = MemoryContextSwitchTo(attempt->memory);
	const ErrorData *error = task_try(find_outcome, attempt);

	if (error != NULL)
		attempt->outcome = (KinesisOutcome){.error = error->message};
	conclude(attempt);
	MemoryContextSwitchTo(outer);

	/* Only a new listing can say what the destination needs next. */
	attempt->work->due = NEVER;
	end_attempt(attempt);
	task_wake(&kinesis_task);
}

static void
take_replies(void)
{
	dlist_mutable_iter place;

	outbound_poll(POLL_MILLISECONDS);
	dlist_foreach_modify(place, &attempts)
	{
		KinesisAttempt *attempt = dlist_container(KinesisAttempt, node,
												  place.cur);

		if (outbound_is_done(attempt->call->outbound))
			finish_attempt(attempt, read_reply);
	}
}

/*
 * Each return to the scheduler lists the destinations again, so this polls
 * several times if nothing happens.
 */
static int64
await_replies(void)
{
	for (int polls = 0; polls < MAX_POLLS && !dlist_is_empty(&attempts);
		 polls++)
	{
		take_replies();
		if (task_is_woken_again())
			break;
	}
	return dlist_is_empty(&attempts) ? NEVER : 0;
}

/*
 * Without this wait, a task that often has to give way would send the same
 * records again and again.  The wait is bounded, since others need the
 * process.  A request that outlasts it has failed, so that a Kinesis that
 * hangs is reported, and is not given every turn.
 */
static void
wind_down(void)
{
	int64 deadline = monotonic_now() + WIND_DOWN_MILLISECONDS;

	while (!dlist_is_empty(&attempts) && monotonic_now() < deadline)
		take_replies();
	while (!dlist_is_empty(&attempts))
		finish_attempt(dlist_head_element(KinesisAttempt, node, &attempts),
					   note_no_reply);
}

/*
 * An error can quote an item, so this is not table work, whose errors anyone
 * with SELECT sees.
 */
static void
list_destinations(void)
{
	List *pending = destinations_pending();
	const ListCell *cell;

	foreach(cell, pending)
	{
		const Destination *destination = lfirst(cell);
		Work *work = task_work(destination->id, destination->table_name);
		KinesisState *state = work->state;

		work->keeps_error = true;
		work->due = state->is_sending ?
						NEVER :
						monotonic_now() + Max(destination->retry_in, 0);
		state->listed = destination;
	}
	if (!dlist_is_empty(&attempts))
		task_work(REPLIES_KEY, NULL)->due = 0;
}

static bool
has_work(void)
{
	return destinations_pending() != NIL;
}

static int64
run(Work *work)
{
	const KinesisState *state = work->state;

	if (strcmp(work->key, REPLIES_KEY) == 0)
		return await_replies();
	if (state->listed->paused_because != NULL)
		return PAUSED_MILLISECONDS;
	return start_attempt(work);
}

/*
 * Commits need not wait for standbys, since a lost checkpoint only repeats
 * records.  The lock timeout keeps one destination from delaying the others.
 */
const Task kinesis_task = {
	.name = "kinesis",
	.action = "send to Kinesis the changes of",
	.worker = TASK_BORROWS_WORKER,
	.settings = TASK_SETTINGS("synchronous_commit", "local", "lock_timeout",
							  "50ms"),
	.quiet_contention = 10000,
	.retries_itself = true,
	.state_size = sizeof(KinesisState),
	.list = list_destinations,
	.run = run,
	.has_work = has_work,
	.wind_down = wind_down,
};
