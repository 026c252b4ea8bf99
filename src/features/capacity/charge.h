/* What one read or write costs one table or global index. */
#ifndef DYNAMO_CAPACITY_CHARGE_H
#define DYNAMO_CAPACITY_CHARGE_H

#include "core/item/key.h"
#include "core/util/str.h"

typedef enum Flow
{
	FLOW_READ,
	FLOW_WRITE,
	FLOW_COUNT
} Flow;

/* A Charge points into no Table, so that it can outlast its transaction. */
typedef struct Charge
{
	Oid table;
	Oid relation;  /* the table again, or a global index */
	Oid partition; /* of that relation; InvalidOid if none is known */
	Flow flow;
	double limit;		  /* the relation's units a second; 0 is none */
	bool enforced;		  /* the limits were in force */
	int partition_weight; /* how many partitions' limits each one has */

	/*
	 * A small table has fewer partitions than its throughput calls for.  The
	 * keys of each partition that it would have form a slice, which has a
	 * partition's limits.
	 */
	int slice_count;
	int slice;

	double units;
	bool throttled; /* and so it has no units */

	/* The partition key.  A Scan has none, so its key.data is NULL. */
	Str key;
	uint64 key_hash;

	/* This is NULL unless there is a key, and the relation has insights. */
	const struct Contribution *contribution;
} Charge;

#endif
