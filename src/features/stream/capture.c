/*
 * The stream task, which keeps the slot for as long as streams need it, and
 * decodes it.  Waking the task asks for the slot to be made.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "miscadmin.h"
#include "replication/origin.h"
#include "replication/slot.h"
#include "storage/ipc.h"

#include "core/task/round.h"
#include "core/task/schedule.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/settings.h"
#include "features/stream/capture.h"
#include "features/stream/control.h"
#include "features/stream/decoder.h"
#include "features/stream/feature.h"
#include "features/stream/log.h"
#include "features/stream/slot.h"

/*
 * The task reads the catalog this often, and also looks then for commits that
 * did not wake it.
 */
#define CATALOG_POLL_MILLISECONDS 250

/* How long a new slot waits for the stream that it was made for. */
#define GRACE_MILLISECONDS 2000

/* After giving way, it returns this soon even if no commit wakes it. */
#define RETURN_MILLISECONDS 5000

/* Roughly how fast a new decoder reads its way back to the position. */
#define REREAD_BYTES_PER_MILLISECOND 50000

typedef struct Capture
{
	bool has_slot;
	Oid extension;
	int64 started;
	int64 needs_read_at;
	uint32 listening; /* a bit for each listener, as last read */
} Capture;

/* What the catalog says, read just before the task catches up with the WAL. */
typedef struct StreamNeeds
{
	bool stale; /* the extension was dropped, or created again */
	bool needed;
	uint32 listening;
	List *closing;
} StreamNeeds;

static Capture capture;
static List *listeners;

void
capture_add_listener(const StreamListener *listener)
{
	listeners = lappend(listeners, (StreamListener *) listener);
}

static void
wake_listeners(uint32 which)
{
	for (int i = 0; i < list_length(listeners); i++)
	{
		if (which & (1U << i))
			task_wake(((const StreamListener *) list_nth(listeners, i))->task);
	}
}

static void
announce_records(void)
{
	wake_listeners(capture.listening);
}

static void
read_needs(void *context)
{
	StreamNeeds *needs = context;
	List *streams;
	ListCell *cell;

	needs->stale = get_extension_oid("dynamo", true) != capture.extension;
	if (needs->stale)
		return;
	for (int i = 0; i < list_length(listeners); i++)
	{
		if (((const StreamListener *) list_nth(listeners, i))->is_listening())
			needs->listening |= 1U << i;
	}
	streams = streams_all();
	foreach(cell, streams)
	{
		const Stream *stream = lfirst(cell);

		needs->needed |= !stream_is_over(stream);
		if (!OidIsValid(stream->journal) &&
			(stream->state == STREAM_CLOSING || control_is_orphan(stream)))
			needs->closing = lappend(needs->closing, lfirst(cell));
	}
	needs->needed = needs->needed || setting_permanent_slot ||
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

/*
 * Drops the slot if no stream needs it.  While we hold the slot's lock, nobody
 * can be about to open a stream.
 */
static void
stop_unless_needed(void *unused)
{
	StreamNeeds needs = {0};

	if (!slot_try_lock())
		return;
	read_needs(&needs);
	if (needs.needed)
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

/*
 * A stored position means that the slot exists, because a lost slot's position
 * is deleted only as its streams are marked broken.
 */
static void
create_slot_if_missing(void *unused)
{
	slot_check_server();
	if (slot_has_position())
		return;
	slot_lock();
	slot_create();

	/* Tables that were restored, or whose streams broke, need new streams. */
	task_wake_at_commit(&stream_upkeep_task);
}

static void
begin_decoding(void *unused)
{
	decoder_begin();
	capture = (Capture){
		.has_slot = true,
		.extension = get_extension_oid("dynamo", false),
		.started = monotonic_now(),
	};
}

/* DROP EXTENSION leaves the slot behind, and it would keep all WAL. */
static void
drop_abandoned_slot(void *unused)
{
	if (slot_is_idle(MyDatabaseId) && slot_try_lock() &&
		!extension_is_installed())
		slot_drop();
}

/*
 * Begins decoding, or returns false if there can be no slot.  The upkeep task
 * wakes this one again for as long as a slot is needed.
 */
static bool
start(Work *work)
{
	bool installed;

	/* A query cancel would end the wait for the synchronous standbys. */
	pqsignal(SIGINT, SIG_IGN);
	replorigin_session_origin = DoNotReplicateId;

	decoder_transact(break_streams_if_slot_is_lost, &installed);
	if (!installed)
	{
		(void) task_transaction(work, drop_abandoned_slot, NULL);
		return false;
	}
	if (task_transaction(work, create_slot_if_missing, NULL) != NULL)
	{

		/*
		 * An abort frees neither a half-made slot nor its WAL reader's file.
		 */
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
		task_wake(&stream_task);
		return false;
	}
	return true;
}

/* A long or large transaction holds the slot's restart point far back. */
static int64
time_to_reread(void)
{
	const ReplicationSlotPersistentData *slot = &MyReplicationSlot->data;

	return (int64) (slot->confirmed_flush - slot->restart_lsn) /
		   REREAD_BYTES_PER_MILLISECOND;
}

static int64
run(Work *work)
{
	StreamNeeds needs = {.needed = true};
	int64 now;
	bool reads_needs;
	bool is_past_grace;

	if (!capture.has_slot && !start(work))
		return NEVER;

	now = monotonic_now();
	reads_needs = now >= capture.needs_read_at + CATALOG_POLL_MILLISECONDS;
	is_past_grace = now > capture.started + GRACE_MILLISECONDS;
	if (reads_needs)
	{
		capture.needs_read_at = now;
		needs.needed = false;
		decoder_transact(read_needs, &needs);

		/* A new listener was not woken for the records logged so far. */
		wake_listeners(needs.listening & ~capture.listening);
		capture.listening = needs.listening;
	}
	if (!needs.stale)
		decoder_catch_up(announce_records);
	if (needs.closing != NIL)
		decoder_transact(end_streams, needs.closing);
	if (needs.stale || (!needs.needed && is_past_grace))
		decoder_transact(stop_unless_needed, NULL);

	if (!capture.has_slot)
		return NEVER;

	/*
	 * Giving way at any other time could leave a stream that was disabled
	 * without its end, or a slot that nobody needs in place for ever.
	 */
	work->restart_cost = reads_needs && (needs.needed || is_past_grace) ?
							 time_to_reread() :
							 NEVER;
	return monotonic_until(capture.needs_read_at + CATALOG_POLL_MILLISECONDS);
}

/* The slot must be free before the next worker starts. */
static void
give_way(void)
{
	if (!capture.has_slot)
		return;
	end_decoding();
	schedule_come_back_at(monotonic_now() + RETURN_MILLISECONDS);
}

/*
 * The pace lets many commits share a batch.  In a deadlock with DROP
 * EXTENSION, the short deadlock_timeout makes this task the one that fails.
 * Patroni makes slots that nobody asked for, which only the launcher notices.
 */
const Task stream_task = {
	.name = "stream",
	.action = "decode the changes of",
	.worker = TASK_KEEPS_WORKER,
	.is_urgent = true,
	.waits_for_transactions = true,
	.settings = TASK_SETTINGS("lock_timeout", "0", "deadlock_timeout",
							  "200ms"),
	.pace = 15,
	.retries_itself = true,
	.run = run,
	.is_needed_in = slot_is_idle,
	.wind_down = give_way,
};
