/* Deletes a table's expired items, a batch at a time. */
#ifndef DYNAMO_TTL_SWEEP_H
#define DYNAMO_TTL_SWEEP_H

#include "core/table/table.h"

/* A place in the order of time and key.  pk is NULL before a time's keys. */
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

	/* Results, which are also set if there is an error. */
	int found;
	SweepPlace last; /* the item last tried, if any was found */
	bool more;
} SweepBatch;

/*
 * Becomes the table's owner for the rest of the worker's transaction.  The
 * table's status must be EXPIRY_ENABLED.
 */
extern void sweep_batch(Table *table, SweepBatch *batch);

#endif
