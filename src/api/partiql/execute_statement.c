/* ExecuteStatement. */
#include "postgres.h"

#include "api/feature.h"
#include "api/item/reply.h"
#include "api/partiql/partiql.h"
#include "core/request/fields.h"
#include "core/request/operation.h"

static const Field execute_statement_shape[] = {
	INCLUDE(partiql_fields),
	CONSISTENT_READ_FIELD,
	{"Limit", FIELD_INTEGER, .min = 1},
	/* There is no maximum: long index keys can exceed DynamoDB's. */
	{"NextToken", FIELD_STRING, .min = 1},
	CONSUMED_CAPACITY_FIELD,
	{0},
};

static Json *
run_write(const Partiql *parsed, const Json *request)
{
	ItemStatement statement = {request, .parsed = parsed,
							   .memory = CurrentMemoryContext};
	Json *reply = json_new(JSON_OBJECT);
	Json *items = json_put(reply, "Items", json_new(JSON_ARRAY));
	Json *returned;

	if (json_get(request, "NextToken") != NULL)
		validation_error("NextToken can only be used with SELECT");
	partiql_open(&statement);
	partiql_prepare(&statement);
	statement.write->need_old |= consumed_is_wanted(request);
	write_execute(statement.write);

	if ((returned = partiql_result(&statement)) != NULL)
		json_append(items, returned);
	reply_add_consumed_write(reply, request, statement.write);
	return reply;
}

static Json *
execute_statement(const Json *request)
{
	const Partiql *parsed = partiql_compile(request);

	if (parsed->verb == PARTIQL_EXISTS)
		validation_error(MSG_EXISTS_MISPLACED);
	return parsed->verb == PARTIQL_SELECT ? partiql_select(parsed, request) :
											run_write(parsed, request);
}

const Operation op_execute_statement = {"ExecuteStatement",
										execute_statement_shape,
										execute_statement,
										CONSISTENCY_EVENTUAL,
										.effort = EFFORT_KEYED};
