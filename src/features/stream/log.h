/*
 * The log, which holds the records of all of a database's streams.
 *
 * Only the stream task appends.  Reads see the latest commit at any isolation
 * level, check no privilege, and keep no lock.
 */
#ifndef DYNAMO_STREAM_LOG_H
#define DYNAMO_STREAM_LOG_H

#include "access/tupdesc.h"

#include "features/stream/record.h"

/*
 * These convert a record to and from a row with the columns of log_columns().
 * Neither copies an image.
 */
#define LOG_COLUMN_COUNT 10
extern TupleDesc log_columns(void);
extern void log_row_from_record(const CompactRecord *compact, Datum *values,
								bool *nulls);
extern CompactRecord log_row_to_record(const Datum *values, const bool *nulls);

typedef struct LogWriter LogWriter;

extern LogWriter *log_begin_writing(void);
extern void log_append(LogWriter *writer, const CompactRecord *record);
extern void log_end_writing(LogWriter *writer);

/*
 * The record is in the caller's memory context.  Returning false stops the
 * read.
 */
typedef bool (*RecordVisitor)(Record *record, void *context);

/* Visits the records after an ordinal, up to the first that is missing. */
extern void log_read(int64 stream_id, int64 after, RecordVisitor visit,
					 void *context);

/*
 * The same, but a record lacks its images, which are most of the work, unless
 * needs_images() has returned true for it.
 */
extern void log_read_some(int64 stream_id, int64 after,
						  RecordVisitor needs_images, RecordVisitor visit,
						  void *context);

/* Returns DT_NOBEGIN if there is no such record. */
extern TimestampTz log_commit_time(int64 stream_id, int64 ordinal);

/*
 * Returns the ordinal of the stream's last record, even if that has been
 * trimmed, or 0 if it has had none.
 */
extern int64 log_last_ordinal(int64 stream_id);

/*
 * Empties one segment whose records have all expired.  Returns false if there
 * is no such segment.
 */
extern bool log_trim(void);

/*
 * Returns how long each segment receives records before the next takes over.
 */
extern int64 log_segment_milliseconds(void);

#endif
