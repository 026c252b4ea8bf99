/* Deletes a table's expired items, a batch at a time. */
#ifndef DYNAMO_TTL_SWEEP_H
#define DYNAMO_TTL_SWEEP_H

#include "core/table/table.h"

/*
 * A position in the order of expiry time and key.  A NULL pk stands before all
 * the keys of that time.
 */
typedef struct SweepPlace
{
	double time;
	struct varlena *pk;
	struct varlena *sk;
} SweepPlace;

typedef struct SweepBatch
{
	SweepPlace after;
	double until;
	int limit;

	/* These results are set even if there is an error. */
	int found;
	SweepPlace last; /* the item last tried, if any was found */
	bool more;
} SweepBatch;

/*
 * Deletes one batch, and becomes the table's owner for the rest of the
 * transaction.  The table's status must be EXPIRY_ENABLED.
 */
extern void sweep_batch(Table *table, SweepBatch *batch);

#endif
