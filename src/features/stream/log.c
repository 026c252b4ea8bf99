/*
 * The log: a ring of tables, called segments.  The clock decides which one
 * receives new records.
 *
 * A segment is truncated once its newest record has expired, so there are no
 * dead rows to vacuum.  Nothing relies on which segment holds a record, so the
 * clock and dynamo.stream_retention may change.
 *
 * The log compresses nothing itself.  An image arrives as its table stored it,
 * compressed if that was worthwhile.  An old image may be a delta: see
 * delta.h.
 *
 * Ordinals have no gaps, and a reader takes only the very next one.  So no
 * race with the stream task or with trimming can make it skip a record.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "core/durability/durability.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/stream/delta.h"
#include "features/stream/feature.h"
#include "features/stream/log.h"

/*
 * The count must match the install script.  At any time one segment is being
 * written, and one waits to be emptied.
 */
#define SEGMENT_COUNT 8
#define SEGMENTS_RETAINED (SEGMENT_COUNT - 2)

enum
{
	COLUMN_STREAM,
	COLUMN_ORDINAL,
	COLUMN_COMMITTED_AT,
	COLUMN_LOGGED_AT,
	COLUMN_XID,
	COLUMN_EVENT,
	COLUMN_EXPIRED,
	COLUMN_KEYS,
	COLUMN_OLD_IMAGE,
	COLUMN_NEW_IMAGE
};

struct LogWriter
{
	Relation segment;
	CatalogIndexState indexes;
};

/* A pass over one stream's records in one segment. */
typedef struct SegmentScan
{
	Relation segment;
	Relation index;
	SysScanDesc scan;
	Datum values[LOG_COLUMN_COUNT];
	bool nulls[LOG_COLUMN_COUNT];
} SegmentScan;

int64
log_segment_milliseconds(void)
{
	return (int64) setting_stream_retention * 1000 / SEGMENTS_RETAINED;
}

static int
current_segment(void)
{
	return (int) (GetCurrentTimestamp() / 1000 / log_segment_milliseconds() %
				  SEGMENT_COUNT);
}

static Oid
segment_relid(int number, const char *suffix)
{
	char name[NAMEDATALEN];

	snprintf(name, sizeof(name), "stream_log_%d%s", number, suffix);
	return get_relname_relid(name, get_namespace_oid(INTERNAL_SCHEMA, false));
}

TupleDesc
log_columns(void)
{
	Relation segment = table_open(segment_relid(0, ""), AccessShareLock);
	TupleDesc columns = CreateTupleDescCopy(RelationGetDescr(segment));

	table_close(segment, AccessShareLock);
	return columns;
}

void
log_row_from_record(const CompactRecord *compact, Datum *values, bool *nulls)
{
	const Record *record = &compact->header;

	values[COLUMN_STREAM] = Int64GetDatum(record->stream_id);
	values[COLUMN_ORDINAL] = Int64GetDatum(record->ordinal);
	values[COLUMN_COMMITTED_AT] = TimestampTzGetDatum(record->committed_at);
	values[COLUMN_LOGGED_AT] = TimestampTzGetDatum(GetCurrentTimestamp());
	values[COLUMN_XID] = TransactionIdGetDatum(record->xid);
	values[COLUMN_EVENT] = CharGetDatum((char) record->event);
	values[COLUMN_EXPIRED] = BoolGetDatum(record->expired);
	values[COLUMN_KEYS] = PointerGetDatum(record->keys);
	values[COLUMN_OLD_IMAGE] = PointerGetDatum(compact->old_image);
	values[COLUMN_NEW_IMAGE] = PointerGetDatum(compact->new_image);
	for (int i = 0; i < LOG_COLUMN_COUNT; i++)
		nulls[i] = i >= COLUMN_KEYS && DatumGetPointer(values[i]) == NULL;
}

static const CompactItem *
image_in(const Datum *values, const bool *nulls, int column)
{
	return nulls[column] ?
			   NULL :
			   (const CompactItem *) DatumGetPointer(values[column]);
}

CompactRecord
log_row_to_record(const Datum *values, const bool *nulls)
{
	Record header = {
		.stream_id = DatumGetInt64(values[COLUMN_STREAM]),
		.ordinal = DatumGetInt64(values[COLUMN_ORDINAL]),
		.committed_at = DatumGetTimestampTz(values[COLUMN_COMMITTED_AT]),
		.xid = DatumGetTransactionId(values[COLUMN_XID]),
		.event = (unsigned char) DatumGetChar(values[COLUMN_EVENT]),
		.expired = DatumGetBool(values[COLUMN_EXPIRED]),
		.keys = nulls[COLUMN_KEYS] ? NULL :
									 DatumGetJsonbPCopy(values[COLUMN_KEYS]),
	};

	return (CompactRecord){header, image_in(values, nulls, COLUMN_OLD_IMAGE),
						   image_in(values, nulls, COLUMN_NEW_IMAGE)};
}

static const Jsonb *
copy_image(const CompactItem *image)
{
	return image ? DatumGetJsonbPCopy(PointerGetDatum(image)) : NULL;
}

/* The result outlives the row. */
static Record
read_record(const SegmentScan *scan, RecordVisitor needs_images, void *context)
{
	CompactRecord compact = log_row_to_record(scan->values, scan->nulls);
	Record record = compact.header;

	if (needs_images != NULL && !needs_images(&record, context))
		return record;
	record.old_image = copy_image(compact.old_image);
	record.new_image = copy_image(compact.new_image);
	if (record.old_image != NULL && record.new_image != NULL)
		record.old_image = delta_apply(record.old_image, record.new_image);
	return record;
}

/*
 * Durability tracks reads and writes by key hash, and all streams share this
 * one.
 */
#define LOG_KEY_HASH 0

LogWriter *
log_begin_writing(void)
{
	LogWriter *writer = palloc(sizeof(LogWriter));

	writer->segment = table_open(segment_relid(current_segment(), ""),
								 RowExclusiveLock);
	writer->indexes = CatalogOpenIndexes(writer->segment);
	durability_note_write(LOG_KEY_HASH);
	return writer;
}

void
log_append(LogWriter *writer, const CompactRecord *record)
{
	Datum values[LOG_COLUMN_COUNT];
	bool nulls[LOG_COLUMN_COUNT];

	log_row_from_record(record, values, nulls);
	CatalogTupleInsertWithInfo(writer->segment,
							   heap_form_tuple(RelationGetDescr(
												   writer->segment),
											   values, nulls),
							   writer->indexes);
}

void
log_end_writing(LogWriter *writer)
{
	CatalogCloseIndexes(writer->indexes);
	table_close(writer->segment, NoLock);
}

static void
scan_begin(SegmentScan *scan, int number, int64 stream_id, int64 after)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], COLUMN_STREAM + 1, BTEqualStrategyNumber, F_INT8EQ,
				Int64GetDatum(stream_id));
	ScanKeyInit(&keys[1], COLUMN_ORDINAL + 1, BTGreaterStrategyNumber,
				F_INT8GT, Int64GetDatum(after));
	scan->segment = table_open(segment_relid(number, ""), AccessShareLock);
	scan->index = index_open(segment_relid(number, "_pkey"), AccessShareLock);
	scan->scan = systable_beginscan_ordered(scan->segment, scan->index, NULL,
											lengthof(keys), keys);
}

/* Returns the row's ordinal, or 0 at the end. */
static int64
scan_next(SegmentScan *scan, ScanDirection direction)
{
	HeapTuple row = systable_getnext_ordered(scan->scan, direction);

	CHECK_FOR_INTERRUPTS();
	if (row == NULL)
		return 0;
	for (int i = 0; i < LOG_COLUMN_COUNT; i++)
		scan->values[i] = heap_getattr(row, i + 1,
									   RelationGetDescr(scan->segment),
									   &scan->nulls[i]);
	return DatumGetInt64(scan->values[COLUMN_ORDINAL]);
}

/*
 * The locks are released at once, so that a long transaction cannot hold up
 * trimming.
 */
static void
scan_end(SegmentScan *scan)
{
	systable_endscan_ordered(scan->scan);
	index_close(scan->index, AccessShareLock);
	table_close(scan->segment, AccessShareLock);
}

void
log_read(int64 stream_id, int64 after, RecordVisitor visit, void *context)
{
	log_read_some(stream_id, after, NULL, visit, context);
}

void
log_read_some(int64 stream_id, int64 after, RecordVisitor needs_images,
			  RecordVisitor visit, void *context)
{
	int number = current_segment();
	bool wanted = true;

	durability_note_read(LOG_KEY_HASH);
	for (int misses = 0; wanted && misses < SEGMENT_COUNT; misses++)
	{
		SegmentScan scan;

		scan_begin(&scan, number, stream_id, after);
		while (wanted && scan_next(&scan, ForwardScanDirection) == after + 1)
		{
			Record record = read_record(&scan, needs_images, context);

			wanted = visit(&record, context);
			after++;
			misses = 0;
		}
		scan_end(&scan);
		number = (number + 1) % SEGMENT_COUNT;
	}
}

static bool
note_time(Record *record, void *time)
{
	*(TimestampTz *) time = record->committed_at;
	return false;
}

TimestampTz
log_commit_time(int64 stream_id, int64 ordinal)
{
	TimestampTz time = DT_NOBEGIN;

	log_read(stream_id, ordinal - 1, note_time, &time);
	return time;
}

/*
 * Returns the ordinal of the stream's last record in the segment, and sets
 * *logged_at.  Returns 0 if the segment has none.
 */
static int64
last_in_segment(int number, int64 stream_id, TimestampTz *logged_at)
{
	SegmentScan scan;
	int64 ordinal;

	scan_begin(&scan, number, stream_id, 0);
	ordinal = scan_next(&scan, BackwardScanDirection);
	if (ordinal != 0)
		*logged_at = DatumGetTimestampTz(scan.values[COLUMN_LOGGED_AT]);
	scan_end(&scan);
	return ordinal;
}

int64
log_last_ordinal(int64 stream_id)
{
	const Stream *stream;
	int64 last = 0;

	durability_note_read(LOG_KEY_HASH);
	for (int number = 0; number < SEGMENT_COUNT; number++)
	{
		TimestampTz unused;
		int64 ordinal = last_in_segment(number, stream_id, &unused);

		last = Max(last, ordinal);
	}

	/*
	 * Read the stream's row last, so that its trimmed mark covers any segment
	 * that we found empty.
	 */
	stream = stream_find(stream_id);
	return stream ? Max(last, stream->trimmed) : last;
}

/*
 * A segment that only an aborted transaction wrote has pages but no records,
 * and counts as expired.
 */
static bool
segment_has_expired(int number)
{
	TimestampTz limit = GetCurrentTimestamp() -
						setting_stream_retention * USECS_PER_SEC;
	Relation segment = table_open(segment_relid(number, ""), AccessShareLock);
	bool expired = RelationGetNumberOfBlocks(segment) > 0;
	List *streams = expired ? streams_all() : NIL;
	ListCell *cell;

	table_close(segment, AccessShareLock);
	foreach(cell, streams)
	{
		TimestampTz logged_at;

		if (last_in_segment(number, ((Stream *) lfirst(cell))->id,
							&logged_at) != 0 &&
			logged_at > limit)
			return false;
	}
	return expired;
}

static void
empty_segment(int number)
{
	List *streams = streams_all();
	ListCell *cell;

	foreach(cell, streams)
	{
		const Stream *stream = lfirst(cell);
		TimestampTz unused;
		int64 last = last_in_segment(number, stream->id, &unused);

		if (last > stream->trimmed)
			stream_update(stream, psprintf("trimmed = " INT64_FORMAT, last));
	}
	statement_run_internal(psprintf("TRUNCATE dynamo_internal.stream_log_%d",
									number),
						   NULL, NULL, NULL);
}

bool
log_trim(void)
{
	for (int number = 0; number < SEGMENT_COUNT; number++)
	{
		if (!segment_has_expired(number))
			continue;

		/*
		 * Check again under the lock: the stream task may have been writing to
		 * the segment.
		 */
		LockRelationOid(segment_relid(number, ""), AccessExclusiveLock);
		if (segment_has_expired(number))
			empty_segment(number);
		return true;
	}
	return false;
}
