/* The requests of one operation on one table, or by one role. */
#ifndef DYNAMO_CAPACITY_TALLY_H
#define DYNAMO_CAPACITY_TALLY_H

#include "core/util/exception.h"
#include "features/capacity/charge.h"
#include "features/capacity/pool.h"

/* This stands in for an Exception, for a request that succeeded. */
#define NO_EXCEPTION EXCEPTION_COUNT

#define LATENCY_BUCKETS 20

/* What one request, or many, did to a table and its indexes. */
typedef struct Spending
{
	double units[FLOW_COUNT];
	int64 throttled[FLOW_COUNT];
} Spending;

/* Times are in microseconds. */
typedef struct Tally
{
	char operation[NAMEDATALEN];
	int64 requests;
	int64 total_time;
	int64 max_time;
	Spending spending;
	int64 latencies[LATENCY_BUCKETS];
	int64 errors[EXCEPTION_COUNT];
} Tally;

typedef struct Outcome
{
	const char *operation;
	uint32 operation_hash;
	Exception exception;
	int64 started;
	int64 ended;
} Outcome;

extern Pool tally_pool;
extern Pool role_tally_pool;

/* The table is InvalidOid for a request that reached no table. */
extern void tally_record(Oid table, const Outcome *outcome,
						 const Spending *spending);

extern void tally_record_role(Oid role, const Outcome *outcome,
							  const Spending *spending);

/*
 * Returns the name of the role that a slot of role_tally_pool is for, or NULL
 * if the role is gone or the current user may not see its counts.
 */
extern const char *tally_visible_role(const SlotCopy *copy);

/* Returns the longest time in a bucket.  The last bucket has no bound. */
static inline int64
latency_bound(int bucket)
{
	return INT64CONST(32) << bucket;
}

/* Returns a time that at least this fraction of the requests kept within. */
extern int64 tally_percentile(const Tally *tally, double fraction);

#endif
