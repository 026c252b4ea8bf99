/* dynamo_call, and the SQL functions on one item. */
#include "postgres.h"

#include "api/feature.h"
#include "api/run.h"
#include "core/request/arguments.h"
#include "core/request/operation.h"

PG_FUNCTION_INFO_V1(dynamo_call);
PG_FUNCTION_INFO_V1(dynamo_get_item);
PG_FUNCTION_INFO_V1(dynamo_put_item);
PG_FUNCTION_INFO_V1(dynamo_update_item);
PG_FUNCTION_INFO_V1(dynamo_delete_item);

Datum
dynamo_call(PG_FUNCTION_ARGS)
{
	Str name = required_name(fcinfo, 0);
	const Json *request = json_from_jsonb(
		DatumGetJsonbP(required_argument(fcinfo, 1)));

	PG_RETURN_JSONB_P(
		json_to_jsonb(operation_run(operation_find(name), request)));
}

/* Returns one member of the reply. */
static Datum
call_for_item(FunctionCallInfo fcinfo, const Operation *operation,
			  const Argument *arguments, int count, const char *member)
{
	Call call = call_from_arguments(fcinfo, arguments, count);
	const Json *item = json_get(operation_run(operation, call.request),
								member);

	if (item == NULL)
		PG_RETURN_NULL();
	return call_result(&call, item);
}

Datum
dynamo_get_item(PG_FUNCTION_ARGS)
{
	static const Argument arguments[] = {
		{"TableName", ARG_TEXT},
		{"Key", ARG_ITEM},
		{"ProjectionExpression", ARG_TEXT},
		{"ExpressionAttributeNames", ARG_JSON},
		{"ConsistentRead", ARG_BOOL},
		{NULL, ARG_PLAIN},
	};

	return call_for_item(fcinfo, &op_get_item, arguments, lengthof(arguments),
						 "Item");
}

Datum
dynamo_put_item(PG_FUNCTION_ARGS)
{
	static const Argument arguments[] = {
		{"TableName", ARG_TEXT},
		{"Item", ARG_ITEM},
		{"ConditionExpression", ARG_TEXT},
		{"ExpressionAttributeValues", ARG_ITEM},
		{"ExpressionAttributeNames", ARG_JSON},
		{"ReturnValues", ARG_TEXT},
		{"ReturnValuesOnConditionCheckFailure", ARG_TEXT},
		{NULL, ARG_PLAIN},
	};

	return call_for_item(fcinfo, &op_put_item, arguments, lengthof(arguments),
						 "Attributes");
}

Datum
dynamo_update_item(PG_FUNCTION_ARGS)
{
	static const Argument arguments[] = {
		{"TableName", ARG_TEXT},
		{"Key", ARG_ITEM},
		{"UpdateExpression", ARG_TEXT},
		{"ExpressionAttributeValues", ARG_ITEM},
		{"ConditionExpression", ARG_TEXT},
		{"ExpressionAttributeNames", ARG_JSON},
		{"ReturnValues", ARG_TEXT},
		{"ReturnValuesOnConditionCheckFailure", ARG_TEXT},
		{NULL, ARG_PLAIN},
	};

	return call_for_item(fcinfo, &op_update_item, arguments,
						 lengthof(arguments), "Attributes");
}

Datum
dynamo_delete_item(PG_FUNCTION_ARGS)
{
	static const Argument arguments[] = {
		{"TableName", ARG_TEXT},
		{"Key", ARG_ITEM},
		{"ConditionExpression", ARG_TEXT},
		{"ExpressionAttributeValues", ARG_ITEM},
		{"ExpressionAttributeNames", ARG_JSON},
		{"ReturnValues", ARG_TEXT},
		{"ReturnValuesOnConditionCheckFailure", ARG_TEXT},
		{NULL, ARG_PLAIN},
	};

	return call_for_item(fcinfo, &op_delete_item, arguments,
						 lengthof(arguments), "Attributes");
}
