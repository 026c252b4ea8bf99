/*
 * Whether Contributor Insights is enabled for a table or a global index.
 *
 * This is kept in the table's definition.  As in DynamoDB, each replica of a
 * global table has its own, and a copy of a table starts without it.
 */
#ifndef DYNAMO_INSIGHTS_SETTING_H
#define DYNAMO_INSIGHTS_SETTING_H

#include "core/table/index_definition.h"
#include "core/table/option.h"

/*
 * This member of a definition has an object for each global index that has
 * ever had insights, by name.  The table's own is under the empty name.
 */
#define CONTRIBUTOR_INSIGHTS "ContributorInsights"

#define MODE_ALL_KEYS "ACCESSED_AND_THROTTLED_KEYS"
#define MODE_THROTTLED_KEYS "THROTTLED_KEYS"

/* What keys are ranked by. */
typedef enum Measure
{
	MEASURE_UNITS,
	MEASURE_THROTTLES,
	MEASURE_COUNT
} Measure;

/* Times are in milliseconds since 1970. */
typedef struct InsightSetting
{
	int64 since[MEASURE_COUNT]; /* 0 if the measure is not being taken */
	int64 updated_at;			/* 0 if insights were never enabled */
	bool only_throttled;		/* the mode, which outlasts disabling */
} InsightSetting;

static inline bool
insights_are_enabled(const InsightSetting *setting)
{
	return setting->since[MEASURE_THROTTLES] != 0;
}

/* Reads one member of CONTRIBUTOR_INSIGHTS, which may be NULL. */
extern InsightSetting insights_decode(const Json *stored);

/* In these two, index is NULL for the table itself. */
extern InsightSetting insights_of(const Table *table,
								  const SecondaryIndex *index);
extern void insights_store(const Table *table, const SecondaryIndex *index,
						   const InsightSetting *setting);

extern const TableOption insights_option;

#endif
