/*
 * Slows the API's writers, so that their indexes stay within the lag allowed.
 */
#ifndef DYNAMO_INDEX_PRESSURE_H
#define DYNAMO_INDEX_PRESSURE_H

#include "features/index/progress.h"

/* So few changes are no burden, however many indexes are busy. */
#define FEW_CHANGES 8

/* What a batch has shown.  The times are in microseconds. */
typedef struct BatchTimes
{
	int changes;
	int64 applying;
	int64 overhead; /* the rest of its transaction */
	int64 lag;
} BatchTimes;

/* The consumer's hold_back(). */
extern void pressure_hold_back(const Table *table, int writes);

/* Is this lag, in microseconds, past what writers are slowed to keep? */
extern bool pressure_is_late(int64 lag);

/* Returns the microseconds that one worker needs for the queued changes. */
extern double pressure_work(const IndexProgress *progress);

/*
 * Shares the lag that is allowed among the indexes that have queued changes,
 * given as copies of their progress.
 */
extern void pressure_set_limits(const List *pending, int workers);

/*
 * Learns from a batch.  The caller has locked the entry, and updated its
 * lanes.
 */
extern void pressure_note_batch(IndexProgress *progress, BatchTimes batch);

#endif
