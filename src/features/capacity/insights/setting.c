/* Whether Contributor Insights is enabled for a table or a global index. */
#include "postgres.h"

#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/wellformed.h"
#include "features/capacity/insights/setting.h"

#define UNITS_SINCE "UnitsSince"
#define THROTTLES_SINCE "ThrottlesSince"
#define UPDATED_AT "UpdatedAt"
#define ONLY_THROTTLED "OnlyThrottled"

InsightSetting
insights_decode(const Json *stored)
{
	return (InsightSetting){
		.since[MEASURE_UNITS] = json_get_integer(stored, UNITS_SINCE, 0),
		.since[MEASURE_THROTTLES] = json_get_integer(stored, THROTTLES_SINCE,
													 0),
		.updated_at = json_get_integer(stored, UPDATED_AT, 0),
		.only_throttled = json_get_bool(stored, ONLY_THROTTLED, false),
	};
}

InsightSetting
insights_of(const Table *table, const SecondaryIndex *index)
{
	const Json *all = json_get(table->definition, CONTRIBUTOR_INSIGHTS);

	return insights_decode(json_get(all, index ? index->name : ""));
}

void
insights_store(const Table *table, const SecondaryIndex *index,
			   const InsightSetting *setting)
{
	Json *definition = definition_copy(table);
	Json *stored = json_new(JSON_OBJECT);

	json_set_integer(stored, UNITS_SINCE, setting->since[MEASURE_UNITS]);
	json_set_integer(stored, THROTTLES_SINCE,
					 setting->since[MEASURE_THROTTLES]);
	json_set_integer(stored, UPDATED_AT, setting->updated_at);
	json_set(stored, ONLY_THROTTLED, json_new_bool(setting->only_throttled));
	json_set(json_ensure(definition, CONTRIBUTOR_INSIGHTS, JSON_OBJECT),
			 index ? index->name : "", stored);
	(void) catalog_row_update(table, definition);
}

/*
 * Removes the settings of deleted indexes, so that a new index of the same
 * name starts without insights.  This is not done in edit(), which a change
 * from another region does not pass through.
 */
static void
forget_deleted_indexes(TableChange *change)
{
	const ListCell *cell;

	if (change->before == NULL)
		return;
	foreach(cell, change->before->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);
		Json *definition;

		if (insights_of(change->after, index).updated_at == 0 ||
			index_find_queued(change->after, index->id) != NULL)
			continue;
		definition = definition_copy(change->after);
		json_set(json_get(definition, CONTRIBUTOR_INSIGHTS), index->name,
				 NULL);
		change->after = catalog_row_update(change->after, definition);
	}
}

static bool
has_time(const Json *stored, const char *name)
{
	const Json *member = json_get(stored, name);
	int64 time;

	return member != NULL && member->kind == JSON_NUMBER &&
		   json_to_integer(member, &time) && time >= 0 && time < PG_INT64_MAX;
}

static bool
is_wellformed(const Json *definition)
{
	const Json *all = json_get(definition, CONTRIBUTOR_INSIGHTS);

	if (!wellformed_map(definition, CONTRIBUTOR_INSIGHTS, JSON_OBJECT))
		return false;
	for (int i = 0; all != NULL && i < all->count; i++)
	{
		const Json *stored = all->members[i].value;
		const Json *mode = json_get(stored, ONLY_THROTTLED);

		if (!has_time(stored, UNITS_SINCE) ||
			!has_time(stored, THROTTLES_SINCE) ||
			!has_time(stored, UPDATED_AT) || mode == NULL ||
			mode->kind != JSON_BOOL)
			return false;
	}
	return true;
}

const TableOption insights_option = {
	.apply = forget_deleted_indexes,
	.is_wellformed = is_wellformed,
};
