/*
 * Counts and limits the reads, or the writes, of a table, a global index or a
 * partition.
 */
#ifndef DYNAMO_CAPACITY_LOAD_H
#define DYNAMO_CAPACITY_LOAD_H

#include "features/capacity/charge.h"
#include "features/capacity/pool.h"

/* A leaky bucket, which is empty when the whole burst is available. */
typedef struct Bucket
{
	double level;
	double rate;
	int64 drained_at;
} Bucket;

/* A slot of load_pool.  The "part" of its SlotKey is a Flow. */
typedef struct Load
{
	double units;
	int64 throttled;
	Bucket bucket;

	/* The units in a numbered period, and in the one before. */
	int64 period;
	double current;
	double previous;
} Load;

extern Pool load_pool;

/* Adds to the loads of the charge's relation and partition. */
extern void load_record(const Charge *charge, int64 now);

/* May the charge begin, given "pending" units that are not recorded yet? */
extern bool load_relation_has_room(const Charge *charge, double pending);
extern bool load_partition_has_room(const Charge *charge, double pending);

/*
 * Returns the recent units a second.  This changes the Load, so pass a copy
 * from pool_copy().
 */
extern double load_rate(Load *load, int64 now);

#endif
