/* The SQL functions that create, describe and delete a table. */
#include "postgres.h"

#include "api/feature.h"
#include "api/run.h"
#include "core/request/arguments.h"
#include "core/request/operation.h"
#include "core/util/exception.h"

PG_FUNCTION_INFO_V1(dynamo_create_table);
PG_FUNCTION_INFO_V1(dynamo_describe_table);
PG_FUNCTION_INFO_V1(dynamo_delete_table);

/* Runs the operation on the table that the first argument names. */
static Datum
call_on_table(FunctionCallInfo fcinfo, const Operation *operation,
			  Json *request, const char *member)
{
	json_set(request, "TableName", text_argument(fcinfo, 0));
	PG_RETURN_JSONB_P(
		json_to_jsonb(json_get(operation_run(operation, request), member)));
}

static void
add_key(Json *schema, Json *types, Json *name, Json *type, const char *role)
{
	Json *element = json_append(schema, json_new(JSON_OBJECT));
	Json *definition = json_new(JSON_OBJECT);

	json_set(element, "AttributeName", name);
	json_set(element, "KeyType", json_new_cstring(role));
	json_set(definition, "AttributeName", name);
	json_set(definition, "AttributeType", type);

	/* The options may list the key among the attributes of indexes. */
	for (int i = 0; name && type && i < types->count; i++)
	{
		if (json_member_is(types->elements[i], "AttributeName",
						   str_to_cstring(name->text)) &&
			json_member_is(types->elements[i], "AttributeType",
						   str_to_cstring(type->text)))
			return;
	}
	json_append(types, definition);
}

Datum
dynamo_create_table(PG_FUNCTION_ARGS)
{
	Json *request = PG_ARGISNULL(5) ? json_new(JSON_OBJECT) :
									  jsonb_argument(fcinfo, 5);
	Json *schema = json_new(JSON_ARRAY);
	Json *types = json_get(request, "AttributeDefinitions");

	if (request->kind != JSON_OBJECT || (types && types->kind != JSON_ARRAY))
		exception_raise(EXC_SERIALIZATION,
						"Unexpected value type in payload: options must hold "
						"members of a CreateTable request");
	if (json_get(request, "TableName") || json_get(request, "KeySchema"))
		validation_error("TableName and KeySchema come from the arguments, "
						 "not from options");
	if (PG_ARGISNULL(2) && !PG_ARGISNULL(4) &&
		!str_is(text_argument(fcinfo, 4)->text, "S"))
		validation_error("sort_key_type was given without sort_key");

	types = types ? types : json_new(JSON_ARRAY);
	add_key(schema, types, text_argument(fcinfo, 1), text_argument(fcinfo, 3),
			"HASH");
	if (!PG_ARGISNULL(2))
		add_key(schema, types, text_argument(fcinfo, 2),
				text_argument(fcinfo, 4), "RANGE");
	json_set(request, "KeySchema", schema);
	json_set(request, "AttributeDefinitions", types);

	if (!json_get(request, "BillingMode") &&
		!json_get(request, "ProvisionedThroughput"))
		json_set(request, "BillingMode", json_new_cstring("PAY_PER_REQUEST"));
	return call_on_table(fcinfo, &op_create_table, request,
						 "TableDescription");
}

Datum
dynamo_describe_table(PG_FUNCTION_ARGS)
{
	return call_on_table(fcinfo, &op_describe_table, json_new(JSON_OBJECT),
						 "Table");
}

Datum
dynamo_delete_table(PG_FUNCTION_ARGS)
{
	return call_on_table(fcinfo, &op_delete_table, json_new(JSON_OBJECT),
						 "TableDescription");
}
