/* One transaction of the index task, on one index. */
#ifndef DYNAMO_INDEX_BATCH_H
#define DYNAMO_INDEX_BATCH_H

#include "core/task/task.h"
#include "features/index/backlog.h"
#include "features/index/progress.h"

/* The state of a Work. */
typedef struct IndexState
{
	int64 id;
	Backlog backlogs[CHANGE_LANES];
	bool knows_table; /* the work's subject is the table's name */
	bool is_retried;  /* its last batch failed, perhaps in a helper */
	int64 served_at;  /* as the listing saw it */
} IndexState;

typedef enum BatchOutcome
{
	BATCH_DONE,	   /* it did all that was pending as it began */
	BATCH_MORE,	   /* it left some */
	BATCH_CROWDED, /* other batches hold all that is left */
	BATCH_FAILED
} BatchOutcome;

/* A backfill gives way to live changes, but not for longer than this. */
#define BACKFILL_YIELD_MICROSECONDS 500000

/*
 * Runs a batch, given a copy of the index's progress, and updates the
 * original.
 */
extern BatchOutcome batch_run(Work *work, const IndexProgress *seen);

#endif
