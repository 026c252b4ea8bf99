/* PartiQL's SELECT: a Scan, or any number of Queries on one page. */
#include "postgres.h"

#include "api/authorize.h"
#include "api/partiql/index.h"
#include "api/partiql/partiql.h"
#include "api/partiql/token.h"
#include "api/query/page.h"
#include "core/item/stored.h"
#include "api/query/unprojected.h"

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

static Page *
open_page(const Partiql *select, const Json *request)
{
	const Table *table = catalog_open(select->table, AccessShareLock);
	const SecondaryIndex *index = select->index.data ?
									  partiql_index_require(table,
															select->index) :
									  NULL;
	Expressions expressions = {
		.projection = partiql_columns_projection(select)};
	Page *page;

	if (index != NULL)
		partiql_index_check_read(index, expressions.projection,
								 json_get_bool(request, "ConsistentRead",
											   false));
	page = page_open_compiled(page_request(select, request), expressions);
	page->columns = select->columns;

	/* Only the SELECT list can make a local index fetch from the table. */
	page->expressions.filter = select->where;
	page->filters_entries =
		index != NULL && index->kind == INDEX_LOCAL &&
		unprojected_among(index, condition_attributes(select->where)) != NIL;
	return page;
}

static KeyPlan
plan_page(const Partiql *select, const Page *page)
{
	KeyPlan plan = partiql_plan_keys(select, page->key);

	/*
	 * Check all keys now, or a bad one would fail only the page that reads it.
	 */
	for (int i = 0; i < list_length(plan.ranges); i++)
		page_check_keys(page, list_nth(plan.ranges, i));

	/*
	 * DynamoDB checks the filter as for a Query only if the statement is
	 * neither a scan nor branched.
	 */
	if (page->index != NULL && !plan.scan && !plan.branched)
		unprojected_check_filter(page->index, select->where);
	return plan;
}

/* In an index, more items may have the last key of the plan. */
static bool
is_last_page(const Page *page, const KeyPlan *plan, const Json *cursor)
{
	return cursor == NULL ||
		   (page->index == NULL &&
			partiql_plan_ends_at(plan, page->key,
								 stored_to_item(json_to_jsonb(cursor))));
}

Json *
partiql_select(const Partiql *select, const Json *request)
{
	Page *page = open_page(select, request);
	KeyPlan plan = plan_page(select, page);
	const Json *cursor;
	Json *reply;

	authorize_page("PartiQLSelect", page, plan.ranges, plan.scan);
	page->range.backward = plan.backward;
	reply = plan.scan ? page_read(page) : page_read_ranges(page, plan.ranges);

	json_set(reply, "Count", NULL);
	json_set(reply, "ScannedCount", NULL);
	cursor = json_get(reply, "LastEvaluatedKey");
	if (is_last_page(page, &plan, cursor))
		json_set(reply, "LastEvaluatedKey", NULL);
	else
		json_put(reply, "NextToken", next_token_from_key(request, cursor));
	return reply;
}
