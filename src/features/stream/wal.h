/*
 * Reading the WAL that a slot needs.
 *
 * A slot that was copied from another server may restart in WAL that this one
 * lacks, or at a saved snapshot that stayed behind.  Decoding then has to
 * build a snapshot, and skips without a word whatever commits before it has
 * one.
 */
#ifndef DYNAMO_STREAM_WAL_H
#define DYNAMO_STREAM_WAL_H

#include "access/xlogutils.h"

#define WAL_READER \
	XL_ROUTINE(.page_read = read_local_xlog_page, \
			   .segment_open = wal_segment_open, \
			   .segment_close = wal_segment_close)

/* Moves to the next record.  False if there is no such file or record. */
extern bool wal_try_read(XLogReaderState *reader);

/* Whether the record lists the running transactions, and whether none. */
extern bool wal_is_running_xacts(XLogReaderState *reader);
extern bool wal_has_no_running_xacts(XLogReaderState *reader);

/* Is decoding from restart sure to have its snapshot by position? */
extern bool wal_gives_snapshot(XLogRecPtr restart, XLogRecPtr position);

#endif
