/*
 * The stream worker's duty: to keep the slot for as long as streams need it,
 * and to take turns at decoding.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "replication/origin.h"
#include "replication/slot.h"
#include "storage/ipc.h"

#include "core/task/demand.h"
#include "core/task/session.h"
#include "core/util/background.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/settings.h"
#include "features/stream/capture.h"
#include "features/stream/control.h"
#include "features/stream/decoder.h"
#include "features/stream/log.h"
#include "features/stream/slot.h"
#include "features/subscription/subscription.h"

/* The least time between turns, so that many commits share a batch. */
#define PACE_MILLISECONDS 20

/* Between looks at the catalog, and at commits that did not wake us. */
#define SURVEY_MILLISECONDS 250

/* How long a new slot waits for the stream that it was made for. */
#define GRACE_MILLISECONDS 2000

typedef struct Capture
{
	bool has_slot;
	Oid extension;
	int64 started;
	int64 last_turn;
	int64 last_survey;
	bool subscribed; /* at the last survey */
	bool reported;	 /* that there can be no slot */
} Capture;

/* What the catalog says, just before the worker catches up. */
typedef struct Survey
{
	bool stale; /* the extension is gone, or is another */
	bool needed;
	bool subscribed;
	List *closing;
} Survey;

static Capture capture;

static void
take_survey(void *context)
{
	Survey *survey = context;
	List *streams;
	ListCell *cell;

	survey->stale = get_extension_oid("dynamo", true) != capture.extension;
	if (survey->stale)
		return;
	survey->subscribed = subscriptions_exist();
	streams = streams_all();
	foreach(cell, streams)
	{
		const Stream *stream = lfirst(cell);

		survey->needed |= !stream_is_over(stream);
		if (!OidIsValid(stream->journal) &&
			(stream->state == STREAM_CLOSING || control_is_orphan(stream)))
			survey->closing = lappend(survey->closing, lfirst(cell));
	}
	survey->needed = survey->needed || setting_permanent_slot ||
					 control_streamed_tables() != NIL;
}

static void
end_streams(void *closing)
{
	ListCell *cell;

	foreach(cell, (List *) closing)
		decoder_end_stream(lfirst(cell));
}

static void
end_decoding(void)
{
	decoder_end();
	capture.has_slot = false;
}

/* Under the lock, no stream is about to appear. */
static void
stop_unless_needed(void *unused)
{
	Survey survey = {0};

	if (!slot_try_lock())
		return;
	take_survey(&survey);
	if (survey.needed)
		return;
	end_decoding();
	slot_drop();
}

static void
give_up_slot(void *why)
{
	List *streams;
	ListCell *cell;

	slot_lock();
	streams = streams_all();
	foreach(cell, streams)
	{
		const Stream *stream = lfirst(cell);

		if (!stream_is_over(stream))
			control_break(stream, log_last_ordinal(stream->id), why);
	}
	slot_drop();
}

static void
break_streams_if_slot_is_lost(void *installed)
{
	*(bool *) installed = extension_is_installed();
	if (*(bool *) installed && slot_resume_position() == InvalidXLogRecPtr)
		give_up_slot("The replication slot was lost.");
}

/* The position goes only together with the streams that depend on it. */
static void
create_slot_if_missing(void *unused)
{
	slot_check_server();
	if (slot_has_position())
		return;
	slot_lock();
	slot_create();
}

static void
begin_decoding(void *unused)
{
	decoder_begin();
	capture = (Capture){
		.has_slot = true,
		.extension = get_extension_oid("dynamo", false),
		.started = monotonic_now(),
		.last_turn = monotonic_now(),
	};
}

/* False if there can be no slot.  Upkeep tries again while one is needed. */
static bool
start(void)
{
	ErrorData *error;
	bool installed;

	/* A cancel would end the wait for the standbys. */
	pqsignal(SIGINT, SIG_IGN);
	background_set("lock_timeout", "0");

	/* In a deadlock with DROP EXTENSION, be the one to give way. */
	background_set("deadlock_timeout", "200");
	replorigin_session_origin = DoNotReplicateId;

	decoder_transact(break_streams_if_slot_is_lost, &installed);
	if (!installed)
		return false;
	error = session_run(create_slot_if_missing, NULL);
	if (error != NULL)
	{
		/* Every write to a table that wants a stream wakes us. */
		if (!capture.reported)
			error_log(error);
		capture.reported = true;

		/* An abort frees neither a half-made slot nor its reader's file. */
		if (MyReplicationSlot != NULL)
			proc_exit(1);
		return false;
	}
	decoder_transact(begin_decoding, NULL);
	if (!decoder_reach_position())
	{
		end_decoding();
		decoder_transact(give_up_slot,
						 "This server's copy of the replication slot "
						 "was not ready.");
		demand_worker(WORKER_STREAM);
		return false;
	}

	/* Tables whose streams broke, or were restored, are due new ones. */
	demand_worker(WORKER_UPKEEP);
	return true;
}

static void
keep_pace(void)
{
	int64 early = capture.last_turn + PACE_MILLISECONDS - monotonic_now();

	if (early > 0)
		pg_usleep(early * 1000);
	capture.last_turn = monotonic_now();
}

int64
capture_duty(void)
{
	Survey survey = {.needed = true};

	keep_pace();
	if (!capture.has_slot && !start())
		return NEVER;

	if (capture.last_turn >= capture.last_survey + SURVEY_MILLISECONDS)
	{
		capture.last_survey = capture.last_turn;
		survey.needed = false;
		decoder_transact(take_survey, &survey);

		/* The batches since the first subscription have woken nobody. */
		if (survey.subscribed && !capture.subscribed)
			demand_worker(WORKER_SUBSCRIPTIONS);
		capture.subscribed = survey.subscribed;
	}
	if (!survey.stale)
		decoder_catch_up(capture.subscribed);
	if (survey.closing != NIL)
		decoder_transact(end_streams, survey.closing);
	if (survey.stale ||
		(!survey.needed &&
		 capture.last_turn > capture.started + GRACE_MILLISECONDS))
		decoder_transact(stop_unless_needed, NULL);

	return capture.has_slot ? capture.last_survey + SURVEY_MILLISECONDS :
							  NEVER;
}
