/* Puts a partition's halves in its place. */
#ifndef DYNAMO_PARTITION_SWAP_H
#define DYNAMO_PARTITION_SWAP_H

#include "access/transam.h"

#include "features/partition/halves.h"

/* What can be worked out before requests are blocked. */
typedef struct Swap
{
	Oid halves[HALVES];
	List *statements;
} Swap;

/*
 * Returns whether every snapshot, present or future, sees what the transaction
 * copied_by wrote.
 */
extern bool swap_is_safe(const Split *split, FullTransactionId copied_by);

/* The caller's locks must keep DDL out from here on. */
extern Swap swap_prepare(const Split *split);

/*
 * Call this as the table's owner, with AccessExclusiveLock on the parent, the
 * source and both halves.
 */
extern void swap_perform(const Split *split, const Swap *swap,
						 FullTransactionId copied_by);

#endif
