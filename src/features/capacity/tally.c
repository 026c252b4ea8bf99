/* The requests of one operation on one table. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "features/capacity/tally.h"

Pool tally_pool = {"requests", sizeof(Tally), .slots_per_table = 16};

static int
bucket_of(int64 time)
{
	int bucket = 0;

	while (bucket < LATENCY_BUCKETS - 1 && time > latency_bound(bucket))
		bucket++;
	return bucket;
}

void
tally_record(Oid table, const Outcome *outcome, const Spending *spending)
{
	SlotKey key = {MyDatabaseId, table, table,
				   string_hash(outcome->operation, NAMEDATALEN)};
	int64 time = outcome->ended - outcome->started;
	int bucket = bucket_of(time);
	slock_t *held;
	Tally *tally = pool_lock(&tally_pool, key, outcome->ended, &held);

	if (tally->requests++ == 0)
		strlcpy(tally->operation, outcome->operation, NAMEDATALEN);
	if (outcome->exception != NO_EXCEPTION)
		tally->errors[outcome->exception]++;
	tally->total_time += time;
	tally->max_time = Max(tally->max_time, time);
	tally->latencies[bucket]++;
	for (int flow = 0; flow < FLOW_COUNT; flow++)
	{
		tally->spending.units[flow] += spending->units[flow];
		tally->spending.throttled[flow] += spending->throttled[flow];
	}
	SpinLockRelease(held);
}

int64
tally_percentile(const Tally *tally, double fraction)
{
	int64 within = 0;

	for (int bucket = 0; bucket < LATENCY_BUCKETS - 1; bucket++)
	{
		within += tally->latencies[bucket];
		if ((double) within >= fraction * (double) tally->requests)
			return Min(latency_bound(bucket), tally->max_time);
	}
	return tally->max_time;
}
