/*
 * UpdateContributorInsights, DescribeContributorInsights and
 * ListContributorInsights.
 *
 * A change takes effect when it commits.  So only the reply to the update says
 * ENABLING or DISABLING, as DynamoDB's does, and nothing is ever FAILED.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/messages/capacity.h"
#include "core/messages/tables.h"
#include "core/request/fields.h"
#include "core/request/table_name.h"
#include "core/store/table_open.h"
#include "core/table/definition.h"
#include "core/util/exception.h"
#include "core/util/statement.h"
#include "core/util/wall_clock.h"
#include "features/capacity/insights/operations.h"
#include "features/capacity/insights/rule.h"

#define ACTION "ContributorInsightsAction"
#define MODE "ContributorInsightsMode"
#define LIST_MAX_RESULTS 100

static const Field describe_shape[] = {
	TABLE_NAME_FIELD,
	{"IndexName", FIELD_NAME},
	{0},
};

static const Field update_shape[] = {
	INCLUDE(describe_shape),
	{ACTION, FIELD_ENUM, .required = true,
	 .choices = CHOICES("ENABLE", "DISABLE")},
	{MODE, FIELD_ENUM, .choices = CHOICES(MODE_ALL_KEYS, MODE_THROTTLED_KEYS)},
	{0},
};

static const Field list_shape[] = {
	{"TableName", FIELD_TABLE},
	{"NextToken", FIELD_STRING},
	{"MaxResults", FIELD_INTEGER, .max = LIST_MAX_RESULTS},
	{0},
};

/* One page of ListContributorInsights, as it is built. */
typedef struct InsightsPage
{
	Json *summaries;
	int64 limit;
	bool has_more;
} InsightsPage;

/* Returns the global index that the request names, or NULL for the table. */
static const SecondaryIndex *
requested_index(const Table *table, const Json *request)
{
	const Json *name = json_get(request, "IndexName");
	const SecondaryIndex *index;

	if (name == NULL)
		return NULL;
	index = index_find(table, name->text);
	if (index == NULL || index->kind != INDEX_GLOBAL)
		exception_raise(EXC_RESOURCE_NOT_FOUND, MSG_INSIGHTS_NO_SUCH_INDEX,
						STR_ARG(name->text), table->name);
	return index;
}

/* Returns the members that all three replies have.  index_name may be "". */
static Json *
summarize(const char *table_name, const char *index_name,
		  const InsightSetting *setting, const char *status)
{
	Json *summary = json_object_with("TableName",
									 json_new_cstring(pstrdup(table_name)));

	if (*index_name != '\0')
		json_put(summary, "IndexName", json_new_cstring(pstrdup(index_name)));
	json_put(summary, "ContributorInsightsStatus", json_new_cstring(status));
	if (setting->updated_at != 0)
		json_put(summary, MODE,
				 json_new_cstring(setting->only_throttled ?
									  MODE_THROTTLED_KEYS :
									  MODE_ALL_KEYS));
	return summary;
}

static const char *
settled_status(const InsightSetting *setting)
{
	return insights_are_enabled(setting) ? "ENABLED" : "DISABLED";
}

static Json *
describe_contributor_insights(const Json *request)
{
	Table *table = table_open_to_describe(
		json_get(request, "TableName")->text);
	const SecondaryIndex *index = requested_index(table, request);
	InsightSetting setting = insights_of(table, index);
	Json *reply = summarize(table->name, index ? index->name : "", &setting,
							settled_status(&setting));

	for (InsightRule rule = 0; rule < RULE_COUNT; rule++)
	{
		if (rule_since(rule, table, index) != 0)
			json_append(json_ensure(reply, "ContributorInsightsRuleList",
									JSON_ARRAY),
						json_new_cstring(rule_name(rule, table, index)));
	}
	if (setting.updated_at != 0)
		json_put(reply, "LastUpdateDateTime",
				 json_new_number(str_from_cstring(
					 psprintf("%.3f", (double) setting.updated_at / 1000))));
	return reply;
}

/*
 * Starts and stops measures, and returns whether that changed anything.  As in
 * DynamoDB, the rules of a measure that goes on keep their names.
 */
static bool
change_measures(InsightSetting *setting, const bool wanted[MEASURE_COUNT])
{
	int64 now = wall_clock();
	bool changed = false;

	/* A new rule must not be taken for a deleted one, whatever the clock. */
	now = Max(now, setting->updated_at + 1);
	for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
	{
		if (wanted[measure] == (setting->since[measure] != 0))
			continue;
		setting->since[measure] = wanted[measure] ? now : 0;
		setting->updated_at = now;
		changed = true;
	}
	return changed;
}

static Json *
update_contributor_insights(const Json *request)
{
	Table *table = table_open_to_edit(json_get(request, "TableName")->text);
	const SecondaryIndex *index = requested_index(table, request);
	InsightSetting setting = insights_of(table, index);
	bool enable = json_member_is(request, ACTION, "ENABLE");
	bool only_throttled = json_member_is(request, MODE, MODE_THROTTLED_KEYS);
	bool wanted[MEASURE_COUNT] = {
		[MEASURE_UNITS] = enable && !only_throttled,
		[MEASURE_THROTTLES] = enable,
	};
	const char *status = settled_status(&setting);

	if (change_measures(&setting, wanted))
	{
		if (enable)
			setting.only_throttled = only_throttled;
		insights_store(table, index, &setting);
		status = enable ? "ENABLING" : "DISABLING";
	}
	return summarize(table->name, index ? index->name : "", &setting, status);
}

/* A row has a table's name, an index's name, and the stored setting. */
static bool
add_to_page(TupleTableSlot *row, void *context)
{
	InsightsPage *page = context;
	InsightSetting setting = insights_decode(
		json_from_jsonb(DatumGetJsonbP(row->tts_values[2])));

	if (!insights_are_enabled(&setting))
		return true;
	page->has_more = page->summaries->count == page->limit;
	if (!page->has_more)
		json_append(page->summaries,
					summarize(TextDatumGetCString(row->tts_values[0]),
							  TextDatumGetCString(row->tts_values[1]),
							  &setting, settled_status(&setting)));
	return !page->has_more;
}

/* A token is the table and index of the last summary, with a slash between. */
static Json *
token_after(const Json *summary)
{
	const char *index_name = json_get(summary, "IndexName") ?
								 json_get_cstring(summary, "IndexName") :
								 "";

	return json_new_cstring(
		psprintf("%s/%s", json_get_cstring(summary, "TableName"), index_name));
}

static void
add_token_arguments(Arguments *arguments, const Json *token)
{
	Str index_name = token ? token->text : STR("");
	Str table_name = str_split(&index_name, '/');

	if (token != NULL &&
		(table_name.len == token->text.len || !name_is_legal(table_name) ||
		 (index_name.len > 0 && !name_is_legal(index_name))))
		validation_error(MSG_INSIGHTS_INVALID_TOKEN);
	argument_add_text(arguments, str_to_cstring(table_name));
	argument_add_text(arguments,
					  index_name.len > 0 ? str_to_cstring(index_name) : "");
}

/* Returns the name of the one table to list, or "" for all. */
static const char *
table_to_list(const Json *parameter)
{
	Str name;

	if (parameter == NULL)
		return "";
	name = table_name_from_parameter(parameter->text);
	if (!table_exists(name))
		exception_raise(EXC_RESOURCE_NOT_FOUND, MSG_NO_SUCH_TABLE,
						STR_ARG(name));
	return str_to_cstring(name);
}

/* As in DynamoDB, this leaves out whatever is DISABLED. */
static Json *
list_contributor_insights(const Json *request)
{
	int64 limit = json_get_integer(request, "MaxResults", 0);
	InsightsPage page = {json_new(JSON_ARRAY),
						 limit > 0 ? limit : LIST_MAX_RESULTS};
	Json *reply = json_object_with("ContributorInsightsSummaries",
								   page.summaries);
	Arguments arguments = {0};

	add_token_arguments(&arguments, json_get(request, "NextToken"));
	argument_add_text(&arguments,
					  table_to_list(json_get(request, "TableName")));
	statement_run_internal(
		"SELECT t.name, s.key, s.value FROM dynamo_internal.tables t, "
		"jsonb_each(t.definition -> '" CONTRIBUTOR_INSIGHTS "') s "
		"WHERE (t.name, s.key COLLATE \"C\") > ($1, $2) "
		"AND $3 IN ('', t.name) ORDER BY t.name, s.key COLLATE \"C\"",
		&arguments, add_to_page, &page);
	if (page.has_more)
		json_put(reply, "NextToken",
				 token_after(page.summaries->elements[page.limit - 1]));
	return reply;
}

const Operation op_update_contributor_insights = {"UpdateContributorInsights",
												  update_shape,
												  update_contributor_insights};
const Operation op_describe_contributor_insights =
	{"DescribeContributorInsights", describe_shape,
	 describe_contributor_insights, CONSISTENCY_EVENTUAL,
	 .effort = EFFORT_BRIEF};
const Operation op_list_contributor_insights = {"ListContributorInsights",
												list_shape,
												list_contributor_insights,
												CONSISTENCY_EVENTUAL,
												.effort = EFFORT_BRIEF};
