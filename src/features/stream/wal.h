/*
 * Reading the WAL that a slot needs.
 *
 * A slot that was copied from another server may restart in WAL that this one
 * lacks, or at a saved snapshot that stayed behind.  Decoding then has to
 * build a snapshot, and silently skips whatever commits before the snapshot is
 * ready.
 */
#ifndef DYNAMO_STREAM_WAL_H
#define DYNAMO_STREAM_WAL_H

#include "access/xlogutils.h"

#define WAL_READER \
	XL_ROUTINE(.page_read = read_local_xlog_page, \
			   .segment_open = wal_segment_open, \
			   .segment_close = wal_segment_close)

/*
 * Reads the next WAL record.  Returns false if its file or the record is
 * missing.
 */
extern bool wal_try_read(XLogReaderState *reader);

/*
 * These return whether the current record is a list of running transactions,
 * and whether it is an empty list.
 */
extern bool wal_is_running_xacts(XLogReaderState *reader);
extern bool wal_has_no_running_xacts(XLogReaderState *reader);

/*
 * Returns whether decoding from restart is sure to have its snapshot by
 * position.
 */
extern bool wal_gives_snapshot(XLogRecPtr restart, XLogRecPtr position);

#endif
