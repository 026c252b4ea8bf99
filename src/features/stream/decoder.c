/*
 * Decodes the slot into the log.
 *
 * Decoding cannot write, so records wait in a spool, which spills to disk.
 * One transaction then moves them to the log and stores the position.  It
 * commits synchronously, after the changes that it copies, so neither readers
 * nor the slot get ahead of the synchronous standbys.  A commit whose wait is
 * cut short still becomes visible, so we first wait for the standbys to have
 * the changes.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "replication/decode.h"
#include "replication/slot.h"
#include "storage/ipc.h"
#include "storage/standby.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "core/durability/durability.h"
#include "core/durability/standby_wait.h"
#include "core/task/session.h"
#include "core/util/monotonic.h"
#include "features/stream/backlog.h"
#include "features/stream/control.h"
#include "features/stream/decoder.h"
#include "features/stream/log.h"
#include "features/stream/plugin.h"
#include "features/stream/progress.h"
#include "features/stream/slot.h"
#include "features/stream/wal.h"

/* A batch ends with the transaction that reaches this much WAL. */
#define BATCH_WAL_BYTES (16 * 1024 * 1024)

/*
 * WAL that gives no records is released in steps of this size, since each step
 * writes more WAL.
 */
#define IDLE_WAL_BYTES (1024 * 1024)

/*
 * How often we log the list of running transactions.  The server does so only
 * every 15 s.
 */
#define RUNNING_XACTS_MILLISECONDS 2000

/* A batch of ordinary transactions fits. */
#define SPOOL_MEMORY_KILOBYTES (BATCH_WAL_BYTES / 1024 * 5 / 4)

typedef struct Tail
{
	int64 stream_id;
	int64 ordinal;
	TimestampTz committed_at;
	bool over;
} Tail;

typedef struct Decoder
{
	MemoryContext memory;
	LogicalDecodingContext *decoding;
	XLogRecPtr stored;	/* the position in the database */
	XLogRecPtr decoded; /* the end of what the spool and the log hold */
	Tuplestorestate *spool;
	TupleTableSlot *row;
	HTAB *tails;
	int64 xacts_logged_at;
	XLogRecPtr stored_when_xacts_logged;

	/* The last list of running transactions was not empty. */
	bool had_running_xacts;

	/* Where the latest empty list that followed a non-empty one ends. */
	XLogRecPtr no_running_xacts_at;
} Decoder;

static Decoder decoder;

void
decoder_transact(void (*work)(void *context), void *context)
{
	ErrorData *error = session_run(work, context);

	if (error != NULL)
		ReThrowError(error);

	/*
	 * A request to terminate ends the wait for the standbys early, so exit
	 * before acting on the commit.
	 */
	if (ProcDiePending)
		InterruptPending = true;
	CHECK_FOR_INTERRUPTS();
}

/*
 * Call this outside a transaction, so that no commit closes the spool's file.
 */
static void
begin_spool(void)
{
	MemoryContext outer = MemoryContextSwitchTo(decoder.memory);

	Assert(!IsTransactionState());

	decoder.spool = tuplestore_begin_heap(false, true, SPOOL_MEMORY_KILOBYTES);
	MemoryContextSwitchTo(outer);
}

static void
spool_record(const CompactRecord *record)
{
	Datum values[LOG_COLUMN_COUNT];
	bool nulls[LOG_COLUMN_COUNT];

	log_row_from_record(record, values, nulls);
	tuplestore_putvalues(decoder.spool, decoder.row->tts_tupleDescriptor,
						 values, nulls);
}

static Tail *
tail_of(int64 stream_id)
{
	bool found;
	Tail *tail = hash_search(decoder.tails, &stream_id, HASH_ENTER, &found);

	if (!found)
	{
		const Stream *stream = stream_find(stream_id);

		tail->over = stream == NULL || stream_is_over(stream);
		tail->ordinal = log_last_ordinal(stream_id);
		tail->committed_at = tail->ordinal > 0 ?
								 log_commit_time(stream_id, tail->ordinal) :
								 DT_NOBEGIN;
	}
	return tail;
}

static void
append(LogWriter *writer, CompactRecord compact)
{
	Record *record = &compact.header;
	Tail *tail = tail_of(record->stream_id);

	if (tail->over)
		return;
	if (record->keys == NULL)
	{
		control_break(stream_find(record->stream_id), tail->ordinal,
					  "A change could not be decoded into records.");
		tail->over = true;
		return;
	}

	/*
	 * A transaction reads the clock just before it writes its commit record,
	 * so commit times can be slightly out of order.
	 */
	tail->committed_at = Max(tail->committed_at, record->committed_at);
	record->committed_at = tail->committed_at;
	record->ordinal = ++tail->ordinal;
	log_append(writer, &compact);
}

static void
write_batch(void *unused)
{
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext memory = AllocSetContextCreate(outer, "dynamo record",
												 ALLOCSET_DEFAULT_SIZES);
	LogWriter *writer = log_begin_writing();
	TupleTableSlot *row = decoder.row;

	MemoryContextSwitchTo(memory);
	while (tuplestore_gettupleslot(decoder.spool, true, false, row))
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
	slot_store_position(decoder.stored, decoder.decoded);
}

static void
decode_record(XLogReaderState *reader)
{
	if (wal_is_running_xacts(reader))
	{
		if (decoder.had_running_xacts && wal_has_no_running_xacts(reader))
			decoder.no_running_xacts_at = reader->EndRecPtr;
		decoder.had_running_xacts = !wal_has_no_running_xacts(reader);
	}
	LogicalDecodingProcessRecord(decoder.decoding, reader);
}

/*
 * The loop reads at least one WAL record, because the slot may restart exactly
 * at the position, on a list of running transactions.
 */
bool
decoder_reach_position(void)
{
	MemoryContext outer = CurrentMemoryContext;
	XLogReaderState *reader = decoder.decoding->reader;
	bool readable;

	begin_spool();
	InvalidateSystemCaches();
	do
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(decoder.memory);
		readable = wal_try_read(reader);
		if (readable)
			decode_record(reader);
	} while (readable && reader->EndRecPtr < decoder.stored);
	InvalidateSystemCaches();
	MemoryContextSwitchTo(outer);
	return readable && DecodingContextReady(decoder.decoding);
}

/*
 * Decoding fills the system caches with past catalog rows, and transactions
 * fill them with present ones.  Neither may see the other's entries.
 */
static void
decode_batch(XLogRecPtr target)
{
	MemoryContext outer = CurrentMemoryContext;
	XLogReaderState *reader = decoder.decoding->reader;

	target = Min(target, decoder.decoded + BATCH_WAL_BYTES);
	InvalidateSystemCaches();
	while (reader->EndRecPtr < target)
	{
		char *problem = NULL;

		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(decoder.memory);
		if (XLogReadRecord(reader, &problem) == NULL)
			elog(ERROR, "could not read WAL for streams: %s",
				 problem ? problem : "unknown cause");
		decode_record(reader);
	}
	InvalidateSystemCaches();
	MemoryContextSwitchTo(outer);
	decoder.decoded = reader->EndRecPtr;
}

/*
 * Returns whether confirming the slot would release much WAL, or make a
 * standby's copy of the slot usable.  A new standby lacks earlier WAL
 * segments, and the snapshots that decoding has saved here.
 */
static bool
slot_is_behind(void)
{
	const ReplicationSlot *slot = MyReplicationSlot;
	bool can_restart_later = slot->candidate_restart_valid !=
								 InvalidXLogRecPtr ||
							 slot->candidate_xmin_lsn != InvalidXLogRecPtr;

	if (decoder.no_running_xacts_at > decoder.stored ||
		(can_restart_later && slot->data.restart_lsn / wal_segment_size !=
								  decoder.decoded / wal_segment_size))
		return true;
	return decoder.decoded -
			   (can_restart_later ? slot->data.restart_lsn : decoder.stored) >=
		   IDLE_WAL_BYTES;
}

/*
 * A slot restarts at a list of running transactions, and a standby's copy
 * needs up to three lists to build its snapshot.  So we log extra lists while
 * there are changes.
 */
static void
log_running_xacts(void)
{
	if (decoder.stored == decoder.stored_when_xacts_logged ||
		monotonic_now() < decoder.xacts_logged_at + RUNNING_XACTS_MILLISECONDS)
		return;
	decoder.xacts_logged_at = monotonic_now();
	decoder.stored_when_xacts_logged = decoder.stored;
	(void) LogStandbySnapshot();
}

void
decoder_catch_up(void (*on_records)(void))
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo stream batch",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	XLogRecPtr target;

	Assert(!IsTransactionState());

	log_running_xacts();
	target = durability_end_of_wal();

	/* An asynchronous commit cannot be decoded until it is flushed. */
	XLogFlush(target);
	while (decoder.decoded < target)
	{
		decode_batch(target);
		if (tuplestore_tuple_count(decoder.spool) == 0 && !slot_is_behind())
		{
			stream_backlog_release(decoder.decoded);
			continue;
		}

		standbys_await(decoder.decoded);
		decoder_transact(write_batch, NULL);
		if (tuplestore_tuple_count(decoder.spool) > 0)
			on_records();
		tuplestore_end(decoder.spool);
		begin_spool();
		MemoryContextReset(memory);
		decoder.stored = decoder.decoded;
		LogicalConfirmReceivedLocation(decoder.stored);
		stream_backlog_release(decoder.stored);
	}
	progress_publish(target);
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(memory);
}

void
decoder_end_stream(const Stream *stream)
{
	const Tail *tail = tail_of(stream->id);

	if (!tail->over)
		control_end(stream, tail->ordinal);
	hash_search(decoder.tails, &stream->id, HASH_REMOVE, NULL);
}

void
decoder_begin(void)
{
	MemoryContext memory = AllocSetContextCreate(TopMemoryContext,
												 "dynamo decoder",
												 ALLOCSET_DEFAULT_SIZES);
	XLogRecPtr position = slot_resume_position();
	HASHCTL tails = {.keysize = sizeof(int64),
					 .entrysize = sizeof(Tail),
					 .hcxt = memory};
	MemoryContext outer = MemoryContextSwitchTo(memory);

	plugin_divert(spool_record);
	decoder = (Decoder){
		.memory = memory,
		.decoding = slot_begin_decoding(position),
		.stored = position,
		.decoded = position,
		.row = MakeSingleTupleTableSlot(log_columns(), &TTSOpsMinimalTuple),
		.tails = hash_create("dynamo stream tails", 16, &tails,
							 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT),
	};
	MemoryContextSwitchTo(outer);
}

void
decoder_end(void)
{
	FreeDecodingContext(decoder.decoding);
	ReplicationSlotRelease();
	tuplestore_end(decoder.spool);
	MemoryContextDelete(decoder.memory);
}
