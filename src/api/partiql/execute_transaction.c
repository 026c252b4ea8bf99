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

/* Names the statement in the error, unless a parameter's value is at fault. */
static NORETURN void
refuse_statement(const ItemStatement *statements, int position,
				 const char *message)
{
	const Json *request = statements[position].request;

	partiql_check_parameters(json_get(request, "Statement")->text,
							 json_get(request, "Parameters"));
	validation_error(MSG_IN_STATEMENT, position, message);
}

static void
compile(void *context)
{
	ItemStatement *statement = context;

	partiql_compile_one_of_many(statement);
	if (statement->parsed->returning != NULL)
		validation_error(MSG_TRANSACTION_RETURNING);
	if (statement->parsed->index.data != NULL)
		validation_error(MSG_TRANSACTION_INDEX);
}

static ItemStatement *
compile_all(const Json *requests)
{
	ItemStatement *statements = palloc(requests->count *
									   sizeof(ItemStatement));
	int64 bytes = 0;

	for (int i = 0; i < requests->count; i++)
	{
		const char *invalid;

		statements[i] = (ItemStatement){requests->elements[i],
										op_execute_transaction.name};
		if ((invalid = catch_invalid(compile, &statements[i])) != NULL)
			refuse_statement(statements, i, invalid);
		bytes += statements[i].parsed->size;
		transaction_check_size(bytes);
		if (is_read(&statements[i]) != is_read(&statements[0]))
			validation_error(MSG_TRANSACTION_MIXED);
	}
	return statements;
}

static void
prepare(void *statement)
{
	partiql_prepare(statement);
}

/*
 * A write that does not fit its table cancels the transaction, but a SELECT or
 * an EXISTS that does not fit refuses it.
 */
static void
prepare_all(ItemStatement *statements, int count)
{
	for (int i = 0; i < count; i++)
	{
		ItemStatement *statement = &statements[i];
		const char *invalid = catch_invalid(prepare, statement);

		if (invalid != NULL &&
			(is_read(statement) || statement->parsed->verb == PARTIQL_EXISTS))
			validation_error(MSG_IN_STATEMENT, i, invalid);
		if (invalid != NULL)
			statement->write->invalid = invalid;
		partiql_suspend(statement);
	}
}

static Json *
run_reads(ItemStatement *statements, int count, const Json *request)
{
	List *reads = NIL;
	Json *reply;
	Json *responses;

	for (int i = 0; i < count; i++)
		reads = lappend(reads, statements[i].read);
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

static Json *
run_writes(ItemStatement *statements, int count, const Json *request)
{
	List *writes = NIL;
	Json *reply;

	for (int i = 0; i < count; i++)
		writes = lappend(writes, statements[i].write);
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
	prepare_all(statements, requests->count);
	return is_read(&statements[0]) ?
			   run_reads(statements, requests->count, request) :
			   run_writes(statements, requests->count, request);
}

const Operation op_execute_transaction = {"ExecuteTransaction",
										  execute_transaction_shape,
										  execute_transaction,
										  .effort = EFFORT_KEYED};
