/* PartiQL's SELECT: a Scan, or any number of Queries on one page. */
#include "postgres.h"

#include "api/authorize.h"
#include "api/partiql/partiql.h"
#include "api/partiql/token.h"
#include "api/query/page.h"

/* Builds the equivalent Query or Scan request, without its expressions. */
static Json *
page_request(const Partiql *select, const Json *request)
{
	static const char *const same[] = {"Limit", "ConsistentRead",
									   "ReturnConsumedCapacity"};
	Json *result = json_new(JSON_OBJECT);

	json_put(result, "TableName", json_new_string(select->table));
	if (select->index.data != NULL)
		json_put(result, "IndexName", json_new_string(select->index));
	json_set(result, "ExclusiveStartKey", next_token_to_key(request));
	json_set_from(result, request, same, lengthof(same));
	return result;
}

Json *
partiql_select(const Partiql *select, const Json *request)
{
	Expressions expressions = {
		.filter = select->where,
		.projection = partiql_columns_projection(select->columns),
	};
	Page *page = page_open_compiled(page_request(select, request),
									expressions);
	KeyPlan plan = partiql_plan_keys(select, page->key);
	const Json *last;
	Json *reply;

	/*
	 * Check all keys now, or a bad one would fail only the page that reads it.
	 */
	for (int i = 0; i < list_length(plan.ranges); i++)
		page_check_keys(page, list_nth(plan.ranges, i));

	/*
	 * DynamoDB checks the filter as for a Query only if the statement is
	 * neither a scan nor branched.
	 */
	if (!plan.scan && !plan.branched)
		page_check_filter(page);
	authorize_page("PartiQLSelect", page, plan.ranges, plan.scan);
	page->columns = select->columns;
	page->range.backward = plan.backward;
	reply = plan.scan ? page_read(page) : page_read_ranges(page, plan.ranges);

	json_set(reply, "Count", NULL);
	json_set(reply, "ScannedCount", NULL);
	if ((last = json_get(reply, "LastEvaluatedKey")) != NULL)
		json_put(reply, "NextToken", next_token_from_key(request, last));
	return reply;
}
