/* Fills a partition's halves, and keeps them in step with it. */
#ifndef DYNAMO_PARTITION_MIRROR_H
#define DYNAMO_PARTITION_MIRROR_H

#include "access/attmap.h"
#include "commands/trigger.h"

#include "features/partition/halves.h"

/*
 * Returns, for each column of the source, its number in a half, or 0 if it is
 * dropped.
 */
extern AttrMap *mirror_column_map(Relation source);

/*
 * Creates the trigger, after waiting for the source's writers.  Later writers
 * write to the halves too.  indexes is from halves_create().  Returns how many
 * blocks hold earlier rows.
 */
extern BlockNumber mirror_start(const Split *split, const List *indexes);

/* The work of the trigger that mirror_start() creates. */
extern void mirror_change(const TriggerData *change);

/*
 * Copies earlier rows for a few milliseconds, and moves *next towards end.
 * Call this as the table's owner.  Returns false if it made no progress.
 */
extern bool mirror_copy(const Split *split, BlockNumber *next,
						BlockNumber end);

#endif
