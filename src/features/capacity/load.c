/*
 * Counts and limits the reads, or the writes, of a table, a global index or a
 * partition.
 *
 * A request's cost is known only once it has run.  So a request may begin
 * while its buckets have any room, and the requests that follow wait for the
 * excess to drain.  Each charge brings the limit with it, which is how
 * UpdateTable takes effect.
 */
#include "postgres.h"

#include "datatype/timestamp.h"
#include "miscadmin.h"

#include "core/table/throughput.h"
#include "features/capacity/load.h"

#define BURST_SECONDS 300
#define PARTITION_BURST_SECONDS 1

#define PERIOD_SECONDS 10
#define PERIOD_MICROSECONDS (PERIOD_SECONDS * USECS_PER_SEC)

typedef struct Limit
{
	Oid relid;
	double rate; /* 0 is none */
	double burst;
	int slice;
} Limit;

Pool load_pool = {"loads", sizeof(Load), .slots_per_table = 48};

static Limit
relation_limit(const Charge *charge)
{
	return (Limit){charge->relation, charge->limit,
				   charge->limit * BURST_SECONDS};
}

static Limit
partition_limit(const Charge *charge)
{
	double rate = charge->flow == FLOW_READ ? PARTITION_READ_UNITS :
											  PARTITION_WRITE_UNITS;

	rate *= charge->partition_weight;
	return (Limit){charge->partition, rate, rate * PARTITION_BURST_SECONDS,
				   charge->slice};
}

static Load *
lock_load(const Charge *charge, Limit limit, int64 now, slock_t **held)
{
	SlotKey key = {MyDatabaseId, charge->table, limit.relid,
				   limit.slice * FLOW_COUNT + charge->flow};

	return pool_lock(&load_pool, key, now, held);
}

/*
 * Another process may have read the clock later and yet locked the slot first,
 * so time can seem to go backwards.
 */
static void
drain(Bucket *bucket, Limit limit, int64 now)
{
	double seconds = (double) Max(now - bucket->drained_at, 0) / USECS_PER_SEC;

	bucket->level = Max(bucket->level - seconds * bucket->rate, 0);
	bucket->drained_at = Max(now, bucket->drained_at);

	/*
	 * Cap the level when the limit falls, since a second's work at the old
	 * rate could take a day to drain at the new one.
	 */
	if (limit.rate < bucket->rate)
		bucket->level = Min(bucket->level, limit.burst - limit.rate);
	bucket->rate = limit.rate;
}

static void
advance_period(Load *load, int64 now)
{
	int64 period = now / PERIOD_MICROSECONDS;

	if (period <= load->period)
		return;
	load->previous = period == load->period + 1 ? load->current : 0;
	load->current = 0;
	load->period = period;
}

static void
record(const Charge *charge, Limit limit, int64 now)
{
	slock_t *held;
	Load *load = lock_load(charge, limit, now, &held);

	advance_period(load, now);
	load->current += charge->units;
	load->units += charge->units;
	load->throttled += charge->throttled;
	if (charge->enforced && limit.rate > 0)
	{
		drain(&load->bucket, limit, now);
		load->bucket.level += charge->units;
	}
	SpinLockRelease(held);
}

void
load_record(const Charge *charge, int64 now)
{
	record(charge, relation_limit(charge), now);
	if (OidIsValid(charge->partition))
		record(charge, partition_limit(charge), now);
}

static bool
has_room(const Charge *charge, Limit limit, double pending)
{
	int64 now = pool_clock();
	slock_t *held;
	Load *load = lock_load(charge, limit, now, &held);
	double level;

	drain(&load->bucket, limit, now);
	level = load->bucket.level;
	SpinLockRelease(held);
	return level + pending < limit.burst;
}

bool
load_relation_has_room(const Charge *charge, double pending)
{
	return charge->limit == 0 ||
		   has_room(charge, relation_limit(charge), pending);
}

bool
load_partition_has_room(const Charge *charge, double pending)
{
	return !OidIsValid(charge->partition) ||
		   has_room(charge, partition_limit(charge), pending);
}

/* Takes the earlier period's units to have been evenly spread. */
double
load_rate(Load *load, int64 now)
{
	double elapsed = (double) (now % PERIOD_MICROSECONDS) /
					 PERIOD_MICROSECONDS;

	advance_period(load, now);
	return (load->previous * (1 - elapsed) + load->current) / PERIOD_SECONDS;
}
