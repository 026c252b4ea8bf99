/*
 * The rules of Contributor Insights, and the keys that each has ranked.
 *
 * A rule ranks the partition keys, or the full keys, of one table or global
 * index by one Measure.
 */
#ifndef DYNAMO_INSIGHTS_RULE_H
#define DYNAMO_INSIGHTS_RULE_H

#include "features/capacity/insights/setting.h"
#include "features/capacity/sketch.h"

/* These are in the order in which DynamoDB lists them. */
typedef enum InsightRule
{
	RULE_PARTITION_UNITS,
	RULE_ITEM_UNITS,
	RULE_PARTITION_THROTTLES,
	RULE_ITEM_THROTTLES,
	RULE_COUNT
} InsightRule;

/* What a Charge carries besides, if its relation has insights. */
typedef struct Contribution
{
	InsightSetting setting;

	/* Its data is NULL for a Query, and if the relation has no sort key. */
	Str sort_key;
	uint64 sort_hash;
} Contribution;

/* A slot of ranking_pool.  The "part" of its SlotKey is an InsightRule. */
typedef struct Ranking
{
	int64 since; /* tells this rule from an earlier one that was deleted */
	Sketch sketch;
	KeyText sort_keys[SKETCH_KEYS]; /* in the places of the sketch's keys */
} Ranking;

extern Pool ranking_pool;

/* Returns DynamoDB's three letters for the rule, such as PKC. */
extern const char *rule_code(InsightRule rule);

extern bool rule_ranks_items(InsightRule rule);

/*
 * Returns when the rule was created, or 0 if the table or index does not have
 * it now.  index is NULL for the table itself.
 */
extern int64 rule_since(InsightRule rule, const Table *table,
						const SecondaryIndex *index);

/* The table or index must have the rule. */
extern char *rule_name(InsightRule rule, const Table *table,
					   const SecondaryIndex *index);

/* Adds a charge that has a Contribution to its rules.  Raises no error. */
extern void rules_record(const Charge *charge, int64 now);

#endif
