/* Takes a partition's split from one step to the next. */
#ifndef DYNAMO_PARTITION_SPLIT_H
#define DYNAMO_PARTITION_SPLIT_H

#include "nodes/pg_list.h"

typedef struct SplitStep
{
	Oid partition;
	const char *table_name;
	int64 index_id;
	int64 due;			 /* by monotonic_now() */
	bool is_any_blocked; /* among the partitions of this table or index */

	/* split_advance() sets these. */
	bool advanced;
	bool goes_on;		 /* the same partition has another step due */
	const char *swapped; /* the partition's name, if the halves replaced it */
	int64 blocked_since; /* when the swap began to block requests */
} SplitStep;

/*
 * Returns a SplitStep for each table and index that has a partition to split.
 */
extern List *split_steps(void);

/*
 * Takes one step.  Each call needs a transaction of its own, from
 * task_transaction().
 */
extern void split_advance(SplitStep *step);

/*
 * These record why split_advance() failed: for want of a lock, or for another
 * reason.
 */
extern void split_note_contention(const SplitStep *step);
extern void split_note_failure(const SplitStep *step, const char *reason);

#endif
