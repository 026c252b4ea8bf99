/*
 * The stream worker's duty: from the slot into the log.
 *
 * Decoding cannot write, so records wait in a spool, which spills to disk.
 * One transaction then moves them to the log and stores the position.  It
 * commits synchronously, after the changes that it copies, so neither readers
 * nor the slot get ahead of the synchronous standbys.  A commit whose wait is
 * cut short still becomes visible, so we first wait for them to have the
 * changes.
 *
 * An error ends the process, and the next one resumes at the stored position.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "commands/extension.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "replication/decode.h"
#include "replication/origin.h"
#include "replication/slot.h"
#include "storage/ipc.h"
#include "storage/standby.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "base/background.h"
#include "base/demand.h"
#include "base/durability.h"
#include "base/role.h"
#include "base/session.h"
#include "base/settings.h"
#include "stream/capture.h"
#include "stream/control.h"
#include "stream/log.h"
#include "stream/plugin.h"
#include "stream/progress.h"
#include "stream/slot.h"
#include "stream/subscription.h"
#include "stream/wal.h"

/* The least time between turns, so that many commits share a batch. */
#define PACE_MILLISECONDS 20

/* Between looks at the catalog, and at commits that did not wake us. */
#define SURVEY_MILLISECONDS 250

/* How long a new slot waits for the stream that it was made for. */
#define GRACE_MILLISECONDS 2000

/* A batch ends with the transaction that reaches this much WAL. */
#define BATCH_WAL_BYTES (16 * 1024 * 1024)

/* WAL without records is let go in steps, since each step writes more WAL. */
#define IDLE_WAL_BYTES (1024 * 1024)

/* Between lists of running transactions.  The server's are 15 s apart. */
#define CENSUS_MILLISECONDS 2000

#define SPOOL_MEMORY_KILOBYTES 8192

typedef struct Tail
{
	int64 stream_id;
	int64 ordinal;
	TimestampTz committed_at;
	bool over;
} Tail;

typedef struct Capture
{
	MemoryContext memory;
	Oid extension;
	LogicalDecodingContext *decoding;
	XLogRecPtr stored;	/* the position in the database */
	XLogRecPtr decoded; /* the end of what the spool and the log hold */
	Tuplestorestate *spool;
	TupleTableSlot *row;
	HTAB *tails;
	int64 started;
	int64 last_turn;
	int64 last_survey;
	int64 last_census;
	XLogRecPtr stored_at_census;
	bool crowded;		/* the last census had transactions */
	XLogRecPtr calm_at; /* the end of the first empty census after that */
	bool subscribed;	/* at the last survey */
	bool reported;		/* that there can be no slot */
} Capture;

/* What the catalog says, just before the worker catches up. */
typedef struct Survey
{
	bool stale; /* the extension is gone, or is another */
	bool needed;
	bool subscribed;
	List *closing;
} Survey;

/* decoding is NULL while the worker has no slot. */
static Capture capture;

static void
transact(void (*work)(void *context), void *context)
{
	ErrorData *error = session_run(work, context);

	if (error != NULL)
	{
		session_log_error(error);
		proc_exit(1);
	}

	/* Being told to die ends the wait for the standbys early. */
	if (ProcDiePending)
		InterruptPending = true;
	CHECK_FOR_INTERRUPTS();
}

/* Outside any transaction, so that its file belongs to none. */
static void
begin_spool(void)
{
	MemoryContext outer = MemoryContextSwitchTo(capture.memory);

	capture.spool = tuplestore_begin_heap(false, true, SPOOL_MEMORY_KILOBYTES);
	MemoryContextSwitchTo(outer);
}

static void
spool_record(const Record *record)
{
	Datum values[LOG_COLUMN_COUNT];
	bool nulls[LOG_COLUMN_COUNT];

	log_row_from_record(record, values, nulls);
	tuplestore_putvalues(capture.spool, capture.row->tts_tupleDescriptor,
						 values, nulls);
}

static Tail *
tail_of(int64 stream_id)
{
	bool found;
	Tail *tail = hash_search(capture.tails, &stream_id, HASH_ENTER, &found);

	if (!found)
	{
		const Stream *stream = stream_find(stream_id);

		tail->over = stream == NULL || stream_is_over(stream);
		tail->ordinal = log_last_ordinal(stream_id);
		tail->committed_at = 0;
	}
	return tail;
}

static void
append(LogWriter *writer, Record record)
{
	Tail *tail = tail_of(record.stream_id);

	if (tail->over)
		return;
	if (record.keys == NULL)
	{
		control_break(stream_find(record.stream_id), tail->ordinal,
					  "A change could not be decoded into records.");
		tail->over = true;
		return;
	}

	/* A transaction reads the clock just before it takes its place. */
	tail->committed_at = Max(tail->committed_at, record.committed_at);
	record.committed_at = tail->committed_at;
	record.ordinal = ++tail->ordinal;
	log_append(writer, &record);
}

static void
write_batch(void *unused)
{
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext memory = AllocSetContextCreate(outer, "dynamo record",
												 ALLOCSET_DEFAULT_SIZES);
	LogWriter *writer = log_begin_writing();
	TupleTableSlot *row = capture.row;

	MemoryContextSwitchTo(memory);
	while (tuplestore_gettupleslot(capture.spool, true, false, row))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(row);
		append(writer, log_row_to_record(row->tts_values, row->tts_isnull));
		ExecClearTuple(row);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(memory);

	log_end_writing(writer);
	slot_store_position(capture.stored, capture.decoded);
}

static void
decode_record(XLogReaderState *reader)
{
	if (wal_is_census(reader))
	{
		if (capture.crowded && wal_is_empty_census(reader))
			capture.calm_at = reader->EndRecPtr;
		capture.crowded = !wal_is_empty_census(reader);
	}
	LogicalDecodingProcessRecord(capture.decoding, reader);
}

/*
 * Decodes what the log already has.  False if later changes would be missed:
 * see wal.h.  The slot may restart at the very position, on a census.
 */
static bool
reach_position(void)
{
	MemoryContext outer = CurrentMemoryContext;
	XLogReaderState *reader = capture.decoding->reader;
	bool readable;

	InvalidateSystemCaches();
	do
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(capture.memory);
		readable = wal_try_read(reader);
		if (readable)
			decode_record(reader);
	} while (readable && reader->EndRecPtr < capture.stored);
	InvalidateSystemCaches();
	MemoryContextSwitchTo(outer);
	return readable && DecodingContextReady(capture.decoding);
}

/*
 * Decoding fills the caches with the catalogs' past, and transactions with
 * their present.  Neither may see the other's entries.
 */
static void
decode_batch(XLogRecPtr target)
{
	MemoryContext outer = CurrentMemoryContext;
	XLogReaderState *reader = capture.decoding->reader;

	target = Min(target, capture.decoded + BATCH_WAL_BYTES);
	InvalidateSystemCaches();
	while (reader->EndRecPtr < target)
	{
		char *problem = NULL;

		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(capture.memory);
		if (XLogReadRecord(reader, &problem) == NULL)
			elog(ERROR, "could not read WAL for streams: %s",
				 problem ? problem : "unknown cause");
		decode_record(reader);
	}
	InvalidateSystemCaches();
	MemoryContextSwitchTo(outer);
	capture.decoded = reader->EndRecPtr;
}

/*
 * Would confirming the slot let much WAL go, or make a copy of it usable?  A
 * new standby lacks earlier segments, and the snapshots that we have saved.
 */
static bool
slot_is_behind(void)
{
	const ReplicationSlot *slot = MyReplicationSlot;
	bool can_restart_later = slot->candidate_restart_valid !=
								 InvalidXLogRecPtr ||
							 slot->candidate_xmin_lsn != InvalidXLogRecPtr;

	if (capture.calm_at > capture.stored ||
		(can_restart_later && slot->data.restart_lsn / wal_segment_size !=
								  capture.decoded / wal_segment_size))
		return true;
	return capture.decoded -
			   (can_restart_later ? slot->data.restart_lsn : capture.stored) >=
		   IDLE_WAL_BYTES;
}

/*
 * A slot restarts at a census, and a copy of it needs up to three to build its
 * snapshot.  So they come more often while there are changes.
 */
static void
take_census(void)
{
	if (capture.stored == capture.stored_at_census ||
		capture.last_turn < capture.last_census + CENSUS_MILLISECONDS)
		return;
	capture.last_census = capture.last_turn;
	capture.stored_at_census = capture.stored;
	(void) LogStandbySnapshot();
}

static void
catch_up(void)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo stream batch",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	XLogRecPtr target = durability_end_of_wal();

	/* A commit that did not wait for the disk is not yet readable. */
	XLogFlush(target);
	while (capture.decoded < target)
	{
		decode_batch(target);
		if (tuplestore_tuple_count(capture.spool) == 0 && !slot_is_behind())
			continue;

		durability_await_standbys(capture.decoded);
		transact(write_batch, NULL);
		if (capture.subscribed && tuplestore_tuple_count(capture.spool) > 0)
			demand_worker(WORKER_SUBSCRIPTIONS);
		tuplestore_end(capture.spool);
		begin_spool();
		MemoryContextReset(memory);
		capture.stored = capture.decoded;
		LogicalConfirmReceivedLocation(capture.stored);
	}
	progress_publish(target);
	MemoryContextSwitchTo(outer);
}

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

/* Their closing committed before the survey, so we have caught up with it. */
static void
end_streams(void *closing)
{
	ListCell *cell;

	foreach(cell, (List *) closing)
	{
		const Stream *stream = lfirst(cell);
		Tail *tail = tail_of(stream->id);

		if (!tail->over)
			control_end(stream, tail->ordinal);
		hash_search(capture.tails, &stream->id, HASH_REMOVE, NULL);
	}
}

static void
end_decoding(void)
{
	FreeDecodingContext(capture.decoding);
	ReplicationSlotRelease();
	tuplestore_end(capture.spool);
	MemoryContextDelete(capture.memory);
	capture.decoding = NULL;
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
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo capture",
												 ALLOCSET_DEFAULT_SIZES);
	XLogRecPtr position = slot_resume_position();
	HASHCTL tails = {.keysize = sizeof(int64),
					 .entrysize = sizeof(Tail),
					 .hcxt = memory};

	MemoryContextSwitchTo(memory);
	capture = (Capture){
		.memory = memory,
		.extension = get_extension_oid("dynamo", false),
		.decoding = slot_begin_decoding(position),
		.stored = position,
		.decoded = position,
		.row = MakeSingleTupleTableSlot(log_columns(), &TTSOpsMinimalTuple),
		.tails = hash_create("dynamo stream tails", 16, &tails,
							 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT),
		.started = background_clock(),
		.last_turn = background_clock(),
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
	plugin_divert(spool_record);

	transact(break_streams_if_slot_is_lost, &installed);
	if (!installed)
		return false;
	error = session_run(create_slot_if_missing, NULL);
	if (error != NULL)
	{
		/* Every write to a table that wants a stream wakes us. */
		if (!capture.reported)
			session_log_error(error);
		capture.reported = true;

		/* An abort frees neither a half-made slot nor its reader's file. */
		if (MyReplicationSlot != NULL)
			proc_exit(1);
		return false;
	}
	transact(begin_decoding, NULL);
	begin_spool();
	if (!reach_position())
	{
		end_decoding();
		transact(give_up_slot, "This server's copy of the replication slot "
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
	int64 early = capture.last_turn + PACE_MILLISECONDS - background_clock();

	if (early > 0)
		pg_usleep(early * 1000);
	capture.last_turn = background_clock();
}

int64
capture_duty(void)
{
	Survey survey = {.needed = true};

	keep_pace();
	if (capture.decoding == NULL && !start())
		return NEVER;

	if (capture.last_turn >= capture.last_survey + SURVEY_MILLISECONDS)
	{
		capture.last_survey = capture.last_turn;
		survey.needed = false;
		transact(take_survey, &survey);

		/* The batches since the first subscription have woken nobody. */
		if (survey.subscribed && !capture.subscribed)
			demand_worker(WORKER_SUBSCRIPTIONS);
		capture.subscribed = survey.subscribed;
	}
	take_census();
	if (!survey.stale)
		catch_up();
	if (survey.closing != NIL)
		transact(end_streams, survey.closing);
	if (survey.stale ||
		(!survey.needed &&
		 capture.last_turn > capture.started + GRACE_MILLISECONDS))
		transact(stop_unless_needed, NULL);

	return capture.decoding ? capture.last_survey + SURVEY_MILLISECONDS :
							  NEVER;
}
