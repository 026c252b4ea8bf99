/* Reads a stream as the current user. */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "core/messages/streams.h"
#include "core/task/session.h"
#include "core/util/exception.h"
#include "core/util/placeholder.h"
#include "features/stream/access.h"
#include "features/stream/log.h"
#include "features/stream/reader.h"

/* This many transaction IDs fit in a shard iterator. */
#define HORIZON_MAX_RUNNING 100

typedef struct RecordPage
{
	StreamReader *reader;
	int room;
	int64 bytes;
	List *records;
	bool is_wanted; /* of the record that is being read */
} RecordPage;

static NORETURN void
raise_trimmed(void)
{
	exception_raise(EXC_TRIMMED_DATA, MSG_RECORDS_TRIMMED);
}

/*
 * Returns whether to skip the record.  Testing the time first keeps an idle
 * reader safe from transaction ID wraparound.
 */
static bool
is_behind(const Horizon *horizon, const Record *record)
{
	if (record->committed_at >= horizon->time)
		return false;
	return !TransactionIdIsValid(horizon->xmax) ||
		   (TransactionIdPrecedes(record->xid, horizon->xmax) &&
			!list_member_oid(horizon->running, record->xid));
}

static bool
test_record(Record *record, void *context)
{
	RecordPage *page = context;
	const StreamReader *reader = page->reader;

	page->is_wanted = reader->wants == NULL ||
					  reader->wants(record, reader->wants_context);
	return page->is_wanted;
}

static bool
add_to_page(Record *record, void *context)
{
	RecordPage *page = context;
	StreamReader *reader = page->reader;

	page->bytes += record_size(record);
	if (page->bytes > PAGE_MAX_BYTES)
	{
		reader->caught_up = false;
		return false;
	}
	reader->after = record->ordinal;
	if (page->is_wanted && !is_behind(&reader->horizon, record))
	{
		reader->horizon = (Horizon){0};
		page->records = lappend(page->records, memcpy(palloc(sizeof(Record)),
													  record, sizeof(Record)));
		page->room--;
	}
	reader->caught_up = page->room > 0;
	return reader->caught_up;
}

/*
 * Finds out why the log had no next record.  The stream's row is read after
 * the log, so that no trimming is missed.
 */
static void
check_end(StreamReader *reader, bool moved)
{
	const Stream *stream = stream_find(reader->stream->id);

	if (stream == NULL || reader->after < stream->trimmed)
	{
		if (!moved)
			raise_trimmed();
		reader->caught_up = false;
	}
	else if (stream->state == STREAM_BROKEN && reader->after >= stream->last)
	{
		if (!moved)
			exception_raise(EXC_TRIMMED_DATA,
							"The stream is broken: changes after this point "
							"were lost. Read the table afresh, and continue "
							"from its latest stream");
		reader->caught_up = false;
	}
	else
		reader->finished = stream->state == STREAM_ENDED &&
						   reader->after >= stream->last;
}

List *
reader_next_page(StreamReader *reader, int limit)
{
	RecordPage page = {reader, Min(limit, PAGE_MAX_RECORDS)};
	int64 start = reader->after;

	access_check(reader->stream, "GetRecords");
	reader->caught_up = true;
	reader->finished = false;
	log_read_some(reader->stream->id, start, test_record, add_to_page, &page);
	if (reader->caught_up)
		check_end(reader, reader->after > start);
	return reader_visible_records(reader->stream, page.records);
}

/* A commit reaches the log a moment before other sessions can see it. */
static void
await_writers(const List *records)
{
	TransactionId next = ReadNextTransactionId();
	const ListCell *cell;

	foreach(cell, RecoveryInProgress() ? NIL : records)
	{
		TransactionId xid = ((const Record *) lfirst(cell))->xid;

		if (TransactionIdIsNormal(xid) && TransactionIdPrecedes(xid, next) &&
			TransactionIdIsInProgress(xid) &&
			!TransactionIdIsCurrentTransactionId(xid))
			XactLockTableWait(xid, NULL, NULL, XLTW_None);
	}
}

typedef struct PolicyCheck
{
	const Policies *policies;
	List *records;
} PolicyCheck;

static void
remove_hidden(void *context)
{
	PolicyCheck *check = context;
	ListCell *cell;

	foreach(cell, check->records)
	{
		if (!access_filter(check->policies, lfirst(cell)))
			check->records = foreach_delete_current(check->records, cell);
	}
}

/*
 * A record that a policy hides is passed over for good.  So the policy must
 * see the rows that were written along with the item, and in a worker must
 * not see what other roles' settings have left behind.
 */
List *
reader_visible_records(const Stream *stream, List *records)
{
	PolicyCheck check = {records != NIL ? access_policies(stream) : NULL,
						 records};

	if (check.policies == NULL)
		return records;
	await_writers(records);
	PushActiveSnapshot(GetLatestSnapshot());
	if (session_is_worker())
		without_unset_placeholders(remove_hidden, &check);
	else
		remove_hidden(&check);
	PopActiveSnapshot();
	return check.records;
}

StreamReader
reader_at_oldest(const Stream *stream)
{
	access_check(stream, "GetShardIterator");
	return (StreamReader){stream, stream->trimmed};
}

/*
 * The log lags a little, so the reader also skips records that have yet to
 * reach the log from transactions that the caller can already see.
 */
StreamReader
reader_at_latest(const Stream *stream)
{
	StreamReader reader = reader_at_oldest(stream);
	Snapshot now;

	reader.after = log_last_ordinal(stream->id);
	now = GetTransactionSnapshot();
	reader.horizon.time = GetCurrentTimestamp();
	reader.horizon.xmax = now->xmin;
	if (!now->takenDuringRecovery && now->xcnt <= HORIZON_MAX_RUNNING &&
		!TransactionIdIsValid(GetTopTransactionIdIfAny()))
	{
		reader.horizon.xmax = now->xmax;
		for (uint32 i = 0; i < now->xcnt; i++)
			reader.horizon.running = lappend_oid(reader.horizon.running,
												 now->xip[i]);
	}
	return reader;
}

StreamReader
reader_at_time(const Stream *stream, TimestampTz time)
{
	StreamReader reader = reader_at_oldest(stream);
	int64 last = log_last_ordinal(stream->id);

	while (reader.after < last)
	{
		int64 middle = reader.after + (last - reader.after) / 2;

		if (log_commit_time(stream->id, middle + 1) < time)
			reader.after = middle + 1;
		else
			last = middle;
	}
	reader.horizon.time = time;
	return reader;
}

static NORETURN void
raise_past_end(const Stream *stream)
{
	if (RecoveryInProgress() && !stream_is_over(stream))
		exception_raise(EXC_UNAVAILABLE,
						"This standby does not have that stream record yet");
	validation_error(MSG_SEQUENCE_NUMBER_PAST_END);
}

StreamReader
reader_after(const Stream *stream, int64 ordinal)
{
	StreamReader reader = reader_at_oldest(stream);

	if (ordinal < stream->trimmed)
		raise_trimmed();

	/* An empty shard's range ends with a record that it never had. */
	if (ordinal > log_last_ordinal(stream->id) + stream_is_over(stream))
		raise_past_end(stream);
	reader.after = ordinal;
	return reader;
}

Json *
reader_record_to_json(const StreamReader *reader, const Record *record)
{
	return record_to_json(record, reader->stream->view,
						  sequence_number(record->stream_id, record->ordinal));
}
