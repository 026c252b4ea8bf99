/* ExecuteTransaction: TransactWriteItems or TransactGetItems, in PartiQL. */
#include "postgres.h"

#include "api/feature.h"
#include "api/partiql/partiql.h"
#include "api/transaction/cancellation.h"
#include "core/request/fields.h"
#include "core/request/operation.h"

static const Field execute_transaction_shape[] = {
	{"TransactStatements", FIELD_LIST, .required = true, .min = 1,
	 .max = TRANSACTION_MAX_ACTIONS,
	 .element = ELEMENT(FIELD_STRUCT, .members = partiql_fields)},
	CLIENT_TOKEN_FIELD,
	CONSUMED_CAPACITY_FIELD,
	{0},
};

static bool
is_read(const ItemStatement *statement)
{
	return statement->parsed->verb == PARTIQL_SELECT;
}

static ItemStatement *
compile_all(const Json *requests)
{
	ItemStatement *statements = palloc(requests->count *
									   sizeof(ItemStatement));
	int64 bytes = 0;

	for (int i = 0; i < requests->count; i++)
	{
		const Partiql *parsed;

		statements[i] = (ItemStatement){requests->elements[i],
										op_execute_transaction.name};
		partiql_compile_one_of_many(&statements[i]);
		parsed = statements[i].parsed;
		bytes += parsed->size;
		transaction_check_size(bytes);
		if (parsed->returning != NULL)
			validation_error("Validation failed in TransactStatements[%d]: "
							 "RETURNING clause is not supported in "
							 "ExecuteTransaction.",
							 i);
		if (is_read(&statements[i]) != is_read(&statements[0]))
			validation_error("ExecuteTransaction API does not support both "
							 "read and write operations in the same request.");
	}
	return statements;
}

static Json *
run_reads(ItemStatement *statements, int count, const Json *request)
{
	List *reads = NIL;
	Json *reply;
	Json *responses;

	for (int i = 0; i < count; i++)
	{
		partiql_prepare(&statements[i]);
		partiql_suspend(&statements[i]);
		reads = lappend(reads, statements[i].read);
	}
	reply = transaction_read(reads, request);

	responses = json_put(reply, "Responses", json_new(JSON_ARRAY));
	for (int i = 0; i < count; i++)
	{
		json_set(json_append(responses, json_new(JSON_OBJECT)), "Item",
				 partiql_result(&statements[i]));
		partiql_suspend(&statements[i]);
	}
	return reply;
}

static void
prepare(void *statement)
{
	partiql_prepare(statement);
}

static Json *
run_writes(ItemStatement *statements, int count, const Json *request)
{
	List *writes = NIL;
	Json *reply;

	for (int i = 0; i < count; i++)
	{
		/* A statement that does not fit its table cancels the transaction. */
		const char *invalid = catch_invalid(prepare, &statements[i]);

		statements[i].write->invalid = invalid;
		partiql_suspend(&statements[i]);
		writes = lappend(writes, statements[i].write);
	}
	reply = transaction_write(writes, request);
	json_put(reply, "Responses", json_new(JSON_ARRAY));
	return reply;
}

static Json *
execute_transaction(const Json *request)
{
	const Json *requests = json_get(request, "TransactStatements");
	ItemStatement *statements = compile_all(requests);

	for (int i = 0; i < requests->count; i++)
		partiql_open(&statements[i]);
	return is_read(&statements[0]) ?
			   run_reads(statements, requests->count, request) :
			   run_writes(statements, requests->count, request);
}

const Operation op_execute_transaction = {"ExecuteTransaction",
										  execute_transaction_shape,
										  execute_transaction,
										  .effort = EFFORT_KEYED};
