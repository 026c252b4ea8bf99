/*
 * The records that a destination is sending, and which of them Kinesis has.
 *
 * A window is only in the worker's memory.  If it is lost, its records after
 * the checkpoint are sent again.
 */
#ifndef DYNAMO_KINESIS_WINDOW_H
#define DYNAMO_KINESIS_WINDOW_H

#include "features/kinesis/entry.h"

/* PutRecords takes no more. */
#define WINDOW_MAX_RECORDS 500

/* Zeros are an empty window. */
typedef struct RecordWindow
{
	int64 after; /* the ordinal before its first record */
	int count;
	bool pending[WINDOW_MAX_RECORDS];

	/* For each record, the place of the window's last record of that item. */
	int16 newest[WINDOW_MAX_RECORDS];

	/* Kinesis has just refused the window's only record as too large. */
	bool must_shrink;
} RecordWindow;

/*
 * Returns a KinesisEntry for each pending record, in order.  If the checkpoint
 * has passed the window, it first moves on to the next records.
 */
extern List *window_read(RecordWindow *window, const Destination *destination);

/*
 * Notes which of those entries Kinesis accepted.  Returns whether fewer
 * records are pending than before.
 */
extern bool window_settle(RecordWindow *window, const List *entries,
						  const bool *accepted);

/* Returns the ordinal up to which no record is pending. */
extern int64 window_checkpoint(const RecordWindow *window);

#endif
