/* Takes a partition's split from one step to the next. */
#ifndef DYNAMO_PARTITION_SPLIT_H
#define DYNAMO_PARTITION_SPLIT_H

#include "nodes/pg_list.h"

typedef struct SplitStep
{
	Oid partition;
	const char *table_name;
	int64 index_id;
	int64 due; /* by monotonic_now() */

	/* Set by split_advance(). */
	bool advanced;
	bool goes_on;		 /* the same partition has another step due */
	const char *swapped; /* the partition's name, if it is no more */
	int64 blocked_since; /* when requests began to wait for that */
} SplitStep;

/* The next partition of each table and index that has one to split. */
extern List *split_steps(void);

/* Each call needs a transaction of its own, from session_run(). */
extern void split_advance(SplitStep *step);

/* After split_advance() has failed: for want of a lock, or otherwise. */
extern void split_note_contention(const SplitStep *step);
extern void split_note_failure(const SplitStep *step, const char *reason);

#endif
