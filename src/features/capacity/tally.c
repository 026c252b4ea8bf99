/* The requests of one operation on one table, or by one role. */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "features/capacity/tally.h"

Pool tally_pool = {"requests", sizeof(Tally), .slots_per_table = 16};
Pool role_tally_pool = {"roles", sizeof(Tally), .slots_per_table = 8,
						.of_roles = true};

static int
bucket_of(int64 time)
{
	int bucket = 0;

	while (bucket < LATENCY_BUCKETS - 1 && time > latency_bound(bucket))
		bucket++;
	return bucket;
}

static void
add_request(const Pool *pool, SlotKey key, const Outcome *outcome,
			const Spending *spending)
{
	int64 time = outcome->ended - outcome->started;
	int bucket = bucket_of(time);
	slock_t *held;
	Tally *tally = pool_lock(pool, key, outcome->ended, &held);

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

void
tally_record(Oid table, const Outcome *outcome, const Spending *spending)
{
	SlotKey key = {MyDatabaseId, table, table, outcome->operation_hash};

	add_request(&tally_pool, key, outcome, spending);
}

void
tally_record_role(Oid role, const Outcome *outcome, const Spending *spending)
{
	SlotKey key = {MyDatabaseId, InvalidOid, role, outcome->operation_hash};

	add_request(&role_tally_pool, key, outcome, spending);
}

const char *
tally_visible_role(const SlotCopy *copy)
{
	Oid role = copy->key.relation;

	if (!is_member_of_role(GetUserId(), role) &&
		!has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS))
		return NULL;
	return GetUserNameFromId(role, true);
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
