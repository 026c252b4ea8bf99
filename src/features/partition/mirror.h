/* Fills a partition's halves, and keeps them in step with it. */
#ifndef DYNAMO_PARTITION_MIRROR_H
#define DYNAMO_PARTITION_MIRROR_H

#include "access/attmap.h"
#include "commands/trigger.h"

#include "features/partition/halves.h"

/* For each column of the source, its number in a half, or 0 if dropped. */
extern AttrMap *mirror_column_map(Relation source);

/*
 * Waits for the source's writers; later ones write to the halves too.  indexes
 * is from halves_create().  Returns how many blocks hold earlier rows.
 */
extern BlockNumber mirror_start(const Split *split, const List *indexes);

/* The work of the trigger that mirror_start() creates. */
extern void mirror_change(const TriggerData *change);

/*
 * Copies earlier rows for a moment, as the table's owner.  It moves *next
 * towards end, and returns false if it could do nothing.
 */
extern bool mirror_copy(const Split *split, BlockNumber *next,
						BlockNumber end);

#endif
