/* The SQL functions for transactions. */
#include "postgres.h"

#include "funcapi.h"

#include "api/feature.h"
#include "api/run.h"
#include "core/item/plain.h"
#include "core/request/arguments.h"
#include "core/request/operation.h"

PG_FUNCTION_INFO_V1(dynamo_transact_write_items);
PG_FUNCTION_INFO_V1(dynamo_transact_get_items);

static void
add_types_to_action(Json *action)
{
	static const char *const members[] = {"Item", "Key",
										  "ExpressionAttributeValues"};

	for (int i = 0; i < (int) lengthof(members); i++)
	{
		const Json *plain = json_get(action, members[i]);

		if (plain != NULL)
			json_set(action, members[i], plain_to_typed(plain));
	}
}

/* Whatever is not a list of actions is left for the validator to refuse. */
static void
add_types(const Json *list)
{
	if (list == NULL || list->kind != JSON_ARRAY)
		return;
	for (int i = 0; i < list->count; i++)
	{
		const Json *element = list->elements[i];

		for (int j = 0; element->kind == JSON_OBJECT && j < element->count;
			 j++)
			add_types_to_action(element->members[j].value);
	}
}

static Json *
run(const Operation *operation, const Call *call)
{
	if (call->plain)
		add_types(json_get(call->request, "TransactItems"));
	return operation_run(operation, call->request);
}

Datum
dynamo_transact_write_items(PG_FUNCTION_ARGS)
{
	static const Argument arguments[] = {
		{"TransactItems", ARG_JSON},
		{"ClientRequestToken", ARG_TEXT},
		{NULL, ARG_PLAIN},
	};
	Call call = call_from_arguments(fcinfo, arguments, lengthof(arguments));

	(void) run(&op_transact_write_items, &call);
	PG_RETURN_VOID();
}

Datum
dynamo_transact_get_items(PG_FUNCTION_ARGS)
{
	static const Argument arguments[] = {
		{"TransactItems", ARG_JSON},
		{NULL, ARG_PLAIN},
	};
	Call call = call_from_arguments(fcinfo, arguments, lengthof(arguments));
	const Json *responses = json_get(run(&op_transact_get_items, &call),
									 "Responses");

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	for (int i = 0; i < responses->count; i++)
	{
		const Json *item = json_get(responses->elements[i], "Item");
		Datum value = item ? call_result(&call, item) : (Datum) 0;
		bool is_null = item == NULL;

		result_add_row(fcinfo, &value, &is_null);
	}
	return (Datum) 0;
}
