/*
 * The SQL functions that go through all pages of an operation.
 *
 * Rows go to a tuplestore and each page's memory is reused for the next, so a
 * result of any size needs work_mem and one page.  All the pages of a call
 * share one snapshot.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "api/feature.h"
#include "api/query/page_series.h"
#include "api/run.h"
#include "core/request/arguments.h"
#include "core/request/operation.h"
#include "core/table/catalog.h"

PG_FUNCTION_INFO_V1(dynamo_query);
PG_FUNCTION_INFO_V1(dynamo_scan);
PG_FUNCTION_INFO_V1(dynamo_execute_statement);
PG_FUNCTION_INFO_V1(dynamo_list_tables);

static void
return_row(FunctionCallInfo fcinfo, Datum value)
{
	result_add_row(fcinfo, &value, &(bool){false});
}

/*
 * Adds one page's items to the result.  Returns the next page's key or token,
 * wrapped in an array, or NULL if there are no more pages or the caller has
 * enough items.
 */
static const Jsonb *
return_page(FunctionCallInfo fcinfo, const Operation *operation, Call *call,
			PageSeries *series, const Jsonb *cursor)
{
	Json *request = json_new(JSON_OBJECT);
	Json *next = json_new(JSON_ARRAY);
	bool by_token = operation == &op_execute_statement;
	const Json *reply;
	const Json *items;
	Json *last;

	for (int i = 0; i < call->request->count; i++)
		json_put_str(request, call->request->members[i].name,
					 call->request->members[i].value);
	if (cursor != NULL)
		json_put(request, by_token ? "NextToken" : "ExclusiveStartKey",
				 json_from_jsonb(cursor)->elements[0]);
	if (!by_token && json_get(request, "FilterExpression") == NULL)
		json_put(request, "Limit", json_new_integer(Max(call->max_items, 1)));

	reply = operation_run_in_series(operation, request, series);
	items = json_get(reply, "Items");
	for (int i = 0; i < items->count && call->max_items > 0; i++)
	{
		return_row(fcinfo, call_result(call, items->elements[i]));
		call->max_items--;
	}
	last = json_get(reply, by_token ? "NextToken" : "LastEvaluatedKey");
	if (last == NULL || call->max_items == 0)
		return NULL;
	json_append(next, last);
	return json_to_jsonb(next);
}

static Datum
return_all_items(FunctionCallInfo fcinfo, const Operation *operation,
				 const Argument *arguments, int count)
{
	Call call = call_from_arguments(fcinfo, arguments, count);
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext page_memory = AllocSetContextCreate(outer, "dynamo page",
													  ALLOCSET_DEFAULT_SIZES);
	PageSeries series = {0};
	Jsonb *cursor = NULL;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	do
	{
		const Jsonb *next;

		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(page_memory);
		next = return_page(fcinfo, operation, &call, &series, cursor);
		MemoryContextSwitchTo(outer);

		if (cursor != NULL)
			pfree(cursor);
		cursor = next ? DatumGetJsonbPCopy(PointerGetDatum(next)) : NULL;
		MemoryContextReset(page_memory);
	} while (cursor != NULL);

	page_series_end(&series);
	MemoryContextDelete(page_memory);
	return (Datum) 0;
}

Datum
dynamo_query(PG_FUNCTION_ARGS)
{
	static const Argument arguments[] = {
		{"TableName", ARG_TEXT},
		{"KeyConditionExpression", ARG_TEXT},
		{"ExpressionAttributeValues", ARG_ITEM},
		{"FilterExpression", ARG_TEXT},
		{"ProjectionExpression", ARG_TEXT},
		{"ExpressionAttributeNames", ARG_JSON},
		{"IndexName", ARG_TEXT},
		{"ScanIndexForward", ARG_BOOL},
		{"ConsistentRead", ARG_BOOL},
		{NULL, ARG_MAX_ITEMS},
		{NULL, ARG_PLAIN},
	};

	return return_all_items(fcinfo, &op_query, arguments, lengthof(arguments));
}

Datum
dynamo_scan(PG_FUNCTION_ARGS)
{
	static const Argument arguments[] = {
		{"TableName", ARG_TEXT},
		{"FilterExpression", ARG_TEXT},
		{"ExpressionAttributeValues", ARG_ITEM},
		{"ProjectionExpression", ARG_TEXT},
		{"ExpressionAttributeNames", ARG_JSON},
		{"IndexName", ARG_TEXT},
		{"Segment", ARG_INT},
		{"TotalSegments", ARG_INT},
		{"ConsistentRead", ARG_BOOL},
		{NULL, ARG_MAX_ITEMS},
		{NULL, ARG_PLAIN},
	};

	return return_all_items(fcinfo, &op_scan, arguments, lengthof(arguments));
}

Datum
dynamo_execute_statement(PG_FUNCTION_ARGS)
{
	static const Argument arguments[] = {
		{"Statement", ARG_TEXT},
		{"Parameters", ARG_VALUES},
		{"ConsistentRead", ARG_BOOL},
		{NULL, ARG_PLAIN},
	};

	return return_all_items(fcinfo, &op_execute_statement, arguments,
							lengthof(arguments));
}

/*
 * The operation decides whether the caller may list tables.  The names come
 * from one statement, since the operation's pages would each have a snapshot
 * of their own.
 */
Datum
dynamo_list_tables(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	(void) operation_run(&op_list_tables, json_new(JSON_OBJECT));
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach(cell, catalog_row_names("", PG_INT32_MAX))
		return_row(fcinfo, CStringGetTextDatum(lfirst(cell)));
	return (Datum) 0;
}
