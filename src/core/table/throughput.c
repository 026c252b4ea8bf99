/* The throughput of a table or of a global index, in its definition. */
#include "postgres.h"

#include "datatype/timestamp.h"

#include "core/messages/tables.h"
#include "core/table/definition.h"
#include "core/table/throughput.h"
#include "core/util/exception.h"

#define PROVISIONED "ProvisionedThroughput"
#define ON_DEMAND "OnDemandThroughput"
#define WARM "WarmThroughput"

/*
 * This member holds the two times below, and the number of decreases on the
 * day of the last decrease.
 */
#define HISTORY "ThroughputHistory"
#define LAST_INCREASE "LastIncreaseDateTime"
#define LAST_DECREASE "LastDecreaseDateTime"

#define NO_MAXIMUM (-1)

/* What each kind of throughput calls reads, or writes. */
typedef struct Direction
{
	const char *provisioned;
	const char *maximum;
	const char *warm;
	int64 warm_on_demand; /* where a new on-demand table starts */
} Direction;

static const Direction directions[] = {
	{"ReadCapacityUnits", "MaxReadRequestUnits", "ReadUnitsPerSecond", 12000},
	{"WriteCapacityUnits", "MaxWriteRequestUnits", "WriteUnitsPerSecond",
	 4000},
};

static const char *const kinds[] = {PROVISIONED, ON_DEMAND, WARM};

static int64
units(const Json *holder, const char *kind, const char *member)
{
	return json_get_integer(json_get(holder, kind), member, 0);
}

/* Returns "table" or "index NAME", for messages. */
static const char *
subject(const Json *table_or_index)
{
	const Json *name = json_get(table_or_index, "IndexName");

	return name ? psprintf("index %.*s", STR_ARG(name->text)) : "table";
}

static int64
utc_day(const Json *time)
{
	return (int64) definition_seconds(time) / SECS_PER_DAY;
}

static int64
decreases_today(const Json *history)
{
	const Json *last = json_get(history, LAST_DECREASE);

	if (last == NULL || utc_day(last) != utc_day(definition_now()))
		return 0;
	return json_get_integer(history, "Decreases", 0);
}

static NORETURN void
refuse_unchanged(const Json *target)
{
	const char *name = subject(target);
	StringInfoData values;

	initStringInfo(&values);
	for (int i = 0; i < (int) lengthof(directions); i++)
	{
		const char *member = directions[i].provisioned;
		long long value = units(target, PROVISIONED, member);

		appendStringInfo(&values, MSG_THROUGHPUT_UNCHANGED_UNITS, member, name,
						 value, member, value);
	}
	validation_error(MSG_THROUGHPUT_UNCHANGED, name, values.data);
}

/* One request can both increase and decrease. */
static void
record_history(Json *target, const Json *request)
{
	Json *history = json_ensure(target, HISTORY, JSON_OBJECT);
	bool increase = false;
	bool decrease = false;

	for (int i = 0; i < (int) lengthof(directions); i++)
	{
		int64 before = units(target, PROVISIONED, directions[i].provisioned);
		int64 after = units(request, PROVISIONED, directions[i].provisioned);

		increase |= after > before;
		decrease |= after < before;
	}
	if (!increase && !decrease)
		refuse_unchanged(target);
	if (increase)
		json_set(history, LAST_INCREASE, definition_now());
	if (decrease)
	{
		json_set(history, "Decreases",
				 json_new_integer(decreases_today(history) + 1));
		json_set(history, LAST_DECREASE, definition_now());
	}
}

static void
change_provisioned(Json *target, const Json *request)
{
	if (json_get(request, PROVISIONED) == NULL)
		return;
	if (json_get(target, PROVISIONED) != NULL)
		record_history(target, request);
	json_set(target, PROVISIONED, json_get(request, PROVISIONED));
}

static void
change_maximum(Json *target, const Json *request, const char *member,
			   bool on_demand)
{
	Json *given = json_get(json_get(request, ON_DEMAND), member);
	int64 maximum = units(request, ON_DEMAND, member);
	Json *maxima;

	if (given == NULL)
		return;
	if (!on_demand)
		validation_error(MSG_MAXIMUM_WHEN_PROVISIONED, member);
	if (maximum < 1 && maximum != NO_MAXIMUM)
		validation_error(MSG_MAXIMUM_OUT_OF_RANGE, member, subject(target));

	maxima = json_ensure(target, ON_DEMAND, JSON_OBJECT);
	json_set(maxima, member, maximum == NO_MAXIMUM ? NULL : given);
	if (maxima->count == 0)
		json_set(target, ON_DEMAND, NULL);
}

/* Warm throughput is the most that the table has ever been made ready for. */
static void
change_warm(Json *target, const Json *request, const Direction *direction,
			bool on_demand)
{
	int64 needed = on_demand ?
					   direction->warm_on_demand :
					   units(target, PROVISIONED, direction->provisioned);
	int64 least = Max(needed, units(target, WARM, direction->warm));
	int64 warm = json_get_integer(json_get(request, WARM), direction->warm,
								  least);

	if (warm < least)
		validation_error(MSG_WARM_THROUGHPUT_LOWERED, direction->warm,
						 subject(target));
	json_set(json_ensure(target, WARM, JSON_OBJECT), direction->warm,
			 json_new_integer(warm));
}

bool
throughput_is_given(const Json *request)
{
	for (int i = 0; i < (int) lengthof(kinds); i++)
	{
		const Json *given = json_get(request, kinds[i]);

		if (given != NULL && given->count > 0)
			return true;
	}
	return false;
}

void
throughput_start(Json *table_or_index, bool on_demand)
{
	Json *request = json_new(JSON_OBJECT);

	for (int i = 0; i < (int) lengthof(kinds); i++)
	{
		json_set(request, kinds[i], json_get(table_or_index, kinds[i]));
		json_set(table_or_index, kinds[i], NULL);
	}
	throughput_change(table_or_index, request, on_demand);
}

void
throughput_change(Json *table_or_index, const Json *request, bool on_demand)
{
	json_set(table_or_index, on_demand ? PROVISIONED : ON_DEMAND, NULL);
	change_provisioned(table_or_index, request);
	for (int i = 0; i < (int) lengthof(directions); i++)
	{
		change_maximum(table_or_index, request, directions[i].maximum,
					   on_demand);
		change_warm(table_or_index, request, &directions[i], on_demand);
	}
}

bool
throughput_is_default(const Json *table_or_index)
{
	for (int i = 0; i < (int) lengthof(directions); i++)
	{
		if (units(table_or_index, WARM, directions[i].warm) >
			directions[i].warm_on_demand)
			return false;
	}
	return json_get(table_or_index, PROVISIONED) == NULL;
}

int64
throughput_limit(const Json *table_or_index, bool of_writes)
{
	const Direction *direction = &directions[of_writes];

	return json_get(table_or_index, PROVISIONED) != NULL ?
			   units(table_or_index, PROVISIONED, direction->provisioned) :
			   units(table_or_index, ON_DEMAND, direction->maximum);
}

void
throughput_describe(Json *description, const Json *table_or_index)
{
	const Json *history = json_get(table_or_index, HISTORY);
	Json *provisioned = json_ensure(description, PROVISIONED, JSON_OBJECT);
	Json *warm = json_ensure(description, WARM, JSON_OBJECT);

	for (int i = 0; i < (int) lengthof(directions); i++)
	{
		const Direction *direction = &directions[i];

		json_put(provisioned, direction->provisioned,
				 json_new_integer(units(table_or_index, PROVISIONED,
										direction->provisioned)));
		json_put(warm, direction->warm,
				 json_new_integer(
					 units(table_or_index, WARM, direction->warm)));
	}
	json_put(provisioned, "NumberOfDecreasesToday",
			 json_new_integer(decreases_today(history)));
	json_set(provisioned, LAST_INCREASE, json_get(history, LAST_INCREASE));
	json_set(provisioned, LAST_DECREASE, json_get(history, LAST_DECREASE));
	json_put(warm, "Status", json_new_cstring("ACTIVE"));
	json_set(description, ON_DEMAND, json_get(table_or_index, ON_DEMAND));
}
