/* The rules of Contributor Insights, and the keys that each has ranked. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "features/capacity/insights/rule.h"

/* DynamoDB's ConsumedThroughputUnits counts a write unit as three reads. */
#define WRITE_WEIGHT 3

/* CloudWatch allows a name 128 characters, of which this many are left. */
#define NAME_MAX_RESOURCE 82

static const struct
{
	const char *code;
	Measure measure;
	bool ranks_items;
} rules[RULE_COUNT] = {
	[RULE_PARTITION_UNITS] = {"PKC", MEASURE_UNITS, false},
	[RULE_ITEM_UNITS] = {"SKC", MEASURE_UNITS, true},
	[RULE_PARTITION_THROTTLES] = {"PKT", MEASURE_THROTTLES, false},
	[RULE_ITEM_THROTTLES] = {"SKT", MEASURE_THROTTLES, true},
};

Pool ranking_pool = {"contributors", sizeof(Ranking), .slots_per_table = 1};

const char *
rule_code(InsightRule rule)
{
	return rules[rule].code;
}

bool
rule_ranks_items(InsightRule rule)
{
	return rules[rule].ranks_items;
}

int64
rule_since(InsightRule rule, const Table *table, const SecondaryIndex *index)
{
	const KeySchema *key = index ? &index->key : &table->key;

	if (rules[rule].ranks_items && key->count == key->partition_count)
		return 0;
	return insights_of(table, index).since[rules[rule].measure];
}

char *
rule_name(InsightRule rule, const Table *table, const SecondaryIndex *index)
{
	const char *resource = index ?
							   psprintf("%s-%s", table->name, index->name) :
							   table->name;

	return psprintf("DynamoDBContributorInsights-%s-%.*s-" INT64_FORMAT,
					rules[rule].code, NAME_MAX_RESOURCE, resource,
					rule_since(rule, table, index));
}

static void
rank(InsightRule rule, const Charge *charge, double weight, int64 now)
{
	const Contribution *contribution = charge->contribution;
	int64 since = contribution->setting.since[rules[rule].measure];
	SlotKey key = {MyDatabaseId, charge->table, charge->relation, rule};
	Str sort_key = contribution->sort_key;
	bool ranks_items = rules[rule].ranks_items;
	uint64 hash = charge->key_hash;
	Ranking *ranking;
	slock_t *held;
	int place;

	if (ranks_items && sort_key.data == NULL)
		return;
	if (ranks_items)
		hash = hash_combine64(hash, contribution->sort_hash);
	ranking = pool_lock(&ranking_pool, key, now, &held);
	if (ranking->since != since)
	{
		memset(ranking, 0, sizeof(Ranking));
		ranking->since = since;
	}
	place = sketch_add(&ranking->sketch, hash, charge->key, weight, now);
	if (ranks_items)
		key_text_set(&ranking->sort_keys[place], sort_key);
	SpinLockRelease(held);
}

void
rules_record(const Charge *charge, int64 now)
{
	const Contribution *contribution = charge->contribution;
	Measure measure = charge->throttled ? MEASURE_THROTTLES : MEASURE_UNITS;
	double weight = charge->flow == FLOW_WRITE ? WRITE_WEIGHT * charge->units :
												 charge->units;

	if (contribution->setting.since[measure] == 0)
		return;
	for (InsightRule rule = 0; rule < RULE_COUNT; rule++)
	{
		if (rules[rule].measure == measure)
			rank(rule, charge, charge->throttled ? 1 : weight, now);
	}
}
