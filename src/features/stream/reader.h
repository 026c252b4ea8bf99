/*
 * Reads a stream as the current user.  GetRecords, the SQL function and any
 * other consumer go through here.
 *
 *		StreamReader reader = {stream_open(name), .after = checkpoint};
 *		List *records = reader_next_page(&reader, 100);
 *
 * reader.after is then the new checkpoint, an ordinal: see stream.h.  It can
 * advance past records that row-level security hides, so an empty page need
 * not be the last.  A record is visible only once it is durable.
 */
#ifndef DYNAMO_STREAM_READER_H
#define DYNAMO_STREAM_READER_H

#include "features/stream/record.h"

#define PAGE_MAX_RECORDS 1000
#define PAGE_MAX_BYTES (1024 * 1024)

/* Says which records to skip, among those that are not yet in the log. */
typedef struct Horizon
{
	TimestampTz time; /* skip those that committed before this */

	/*
	 * If xmax is valid, a record is skipped only if its transaction also
	 * precedes xmax and is not in running.
	 */
	TransactionId xmax;
	List *running; /* transaction IDs, stored as OIDs */
} Horizon;

typedef struct StreamReader
{
	const Stream *stream;
	int64 after;
	Horizon horizon; /* cleared by the first record that is not skipped */

	/* If this is set, it chooses records by all but their images. */
	bool (*wants)(const Record *record, void *context);
	void *wants_context;

	/* reader_next_page() sets these. */
	bool caught_up; /* the log has no more at present */
	bool finished;	/* the stream has ended too */
} StreamReader;

/*
 * Returns up to limit Records, and stops at about 1 MB.  Raises
 * TrimmedDataAccessException if the next record is trimmed or was lost.
 */
extern List *reader_next_page(StreamReader *reader, int limit);

/* Removes the Records that row-level security hides from the current user. */
extern List *reader_visible_records(const Stream *stream, List *records);

/*
 * These check that the current user may read the stream, and that the position
 * is valid.
 */
extern StreamReader reader_at_oldest(const Stream *stream);
extern StreamReader reader_at_latest(const Stream *stream);
extern StreamReader reader_at_time(const Stream *stream, TimestampTz time);
extern StreamReader reader_after(const Stream *stream, int64 ordinal);

/* Returns the record as GetRecords gives it. */
extern Json *reader_record_to_json(const StreamReader *reader,
								   const Record *record);

#endif
