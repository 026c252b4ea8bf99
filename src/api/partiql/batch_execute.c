/*
 * BatchExecuteStatement.
 *
 * Each statement can fail on its own, so it is prepared and run in
 * subtransactions.  As in BatchWriteItem, writes run in the global lock order
 * and not the request's.  Reads share one snapshot.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/snapmgr.h"

#include "api/feature.h"
#include "api/item/reply.h"
#include "api/item/suspend.h"
#include "api/partiql/partiql.h"
#include "core/item/stored.h"
#include "core/request/context.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/store/row.h"
#include "core/util/catch.h"
#include "features/capacity/meter.h"
#include "features/capacity/tally.h"
#include "core/messages/items.h"

#define BATCH_MAX_STATEMENTS 25

static const Field batch_statement[] = {
	INCLUDE(partiql_fields),
	CONSISTENT_READ_FIELD,
	{0},
};

static const Field batch_execute_shape[] = {
	{"Statements", FIELD_LIST, .required = true, .min = 1,
	 .max = BATCH_MAX_STATEMENTS,
	 .element = ELEMENT(FIELD_STRUCT, .members = batch_statement)},
	CONSUMED_CAPACITY_FIELD,
	{0},
};

typedef struct BatchStatement
{
	ItemStatement statement;
	bool ran; /* it got as far as its item */
	int64 bytes_read;
	Json *result;
	const ErrorData *error;
} BatchStatement;

typedef struct StatementBatch
{
	int count;
	BatchStatement entries[BATCH_MAX_STATEMENTS];
} StatementBatch;

static void
prepare_entry(void *context)
{
	ItemStatement *statement = &((BatchStatement *) context)->statement;

	partiql_compile_one_of_many(statement);
	if (statement->parsed->verb == PARTIQL_EXISTS)
		validation_error(MSG_EXISTS_MISPLACED);
	partiql_open(statement);
	partiql_prepare(statement);
}

static void
run_read(BatchStatement *entry)
{
	Read *read = entry->statement.read;
	MemoryContext outer = MemoryContextSwitchTo(entry->statement.memory);
	const Jsonb *item;

	throttle_raise_if_any(meter_admit_read(read->table, &read->key));
	item = storage_fetch_in_snapshot(read->table, &read->key);
	meter_read(read->table, &read->key, item,
			   json_get_bool(entry->statement.request, "ConsistentRead",
							 false),
			   1);
	MemoryContextSwitchTo(outer);
	entry->bytes_read = item ? stored_item_size(item) : 0;
	read->item = item_as_compact(item);
}

static void
run_entry(void *context)
{
	BatchStatement *entry = context;
	Write *write = entry->statement.write;

	entry->ran = true;
	if (write == NULL)
		run_read(entry);
	else
	{
		write_resume_with_expressions(write);
		throttle_raise_if_any(write_admit(write));
		write_execute_admitted(write);
	}
	entry->result = partiql_result(&entry->statement);
}

static void
run_step(Callback step, BatchStatement *entry)
{
	entry->error = catch_refusal(step, entry);
	partiql_suspend(&entry->statement);
}

static void
refuse_mixture(const StatementBatch *batch)
{
	bool reads = false;
	bool writes = false;

	for (int i = 0; i < batch->count; i++)
	{
		const Partiql *parsed = batch->entries[i].statement.parsed;

		reads |= parsed != NULL && parsed->verb == PARTIQL_SELECT;
		writes |= parsed != NULL && parsed->verb != PARTIQL_SELECT;
	}
	if (reads && writes)
		validation_error(MSG_BATCH_MIXED);
}

static void
run_reads(StatementBatch *batch)
{
	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	for (int i = 0; i < batch->count; i++)
	{
		BatchStatement *entry = &batch->entries[i];

		if (entry->error == NULL && entry->statement.read != NULL)
			run_step(run_entry, entry);
	}
	PopActiveSnapshot();
}

static void
run_writes(StatementBatch *batch, bool metered)
{
	List *writes = NIL;
	ListCell *cell;

	for (int i = 0; i < batch->count; i++)
	{
		const BatchStatement *entry = &batch->entries[i];

		if (entry->error == NULL && entry->statement.write != NULL)
			writes = lappend(writes, entry->statement.write);
	}
	if (!writes_sort(writes))
		validation_error(MSG_DUPLICATE_KEYS);

	writes_await_backlogs(writes);
	foreach(cell, writes)
	{
		BatchStatement *entry = batch->entries;

		while (entry->statement.write != lfirst(cell))
			entry++;
		entry->statement.write->need_old |= metered;
		run_step(run_entry, entry);
	}
}

/*
 * Returns a statement's error code.  Most are a prefix of the exception's
 * name.
 */
static const char *
error_code(Exception exception)
{
	static const char *const codes[] = {
		"ConditionalCheckFailed",
		"DuplicateItem",
		"ResourceNotFound",
		"AccessDenied",
		"ItemCollectionSizeLimitExceeded",
		"ProvisionedThroughputExceeded",
	};
	Str name = str_from_cstring(exception_form(exception)->name);

	for (int i = 0; i < (int) lengthof(codes); i++)
	{
		if (str_starts_with(name, str_from_cstring(codes[i])))
			return codes[i];
	}
	return exception == EXC_THROTTLING ? "ThrottlingError" : "ValidationError";
}

static Json *
error_of(const BatchStatement *entry)
{
	const Write *write = entry->statement.write;
	const char *message = entry->error->message;
	Exception exception = EXC_VALIDATION;
	Json *error = json_new(JSON_OBJECT);

	(void) exception_from_error(entry->error, &exception, &message);
	json_put(error, "Code", json_new_cstring(error_code(exception)));
	json_put(error, "Message", json_new_cstring(message));

	if (write != NULL && write->old_on_failure && write->old != NULL &&
		exception == write_failure(write)->exception)
		json_put(error, "Item",
				 json_new_compact(
					 item_compact(write->old, CurrentMemoryContext)));
	return error;
}

static Json *
response_of(const BatchStatement *entry)
{
	Json *response = json_new(JSON_OBJECT);

	if (entry->ran)
		json_put(response, "TableName",
				 json_new_string(entry->statement.parsed->table));
	if (entry->error != NULL)
		json_put(response, "Error", error_of(entry));
	else
		json_set(response, "Item", entry->result);
	return response;
}

static bool
was_throttled(const BatchStatement *entry)
{
	Exception exception = entry->error ? exception_for_sqlstate(
											 entry->error->sqlerrcode) :
										 NO_EXCEPTION;

	return exception == EXC_THROUGHPUT || exception == EXC_THROTTLING;
}

static void
add_consumed(List **consumed, const BatchStatement *entry)
{
	const ItemStatement *statement = &entry->statement;
	Consumed *table = consumed_for_table(consumed, statement->table);
	const Write *write = statement->write;
	MemoryContext outer = MemoryContextSwitchTo(statement->memory);

	if (write == NULL)
		consumed_add_read(table, entry->bytes_read,
						  json_get_bool(statement->request, "ConsistentRead",
										false));
	else
		consumed_add_write(table, write->old,
						   entry->error ? write->old : write->new);
	MemoryContextSwitchTo(outer);
}

static Json *
batch_execute_statement(const Json *request)
{
	const Json *statements = json_get(request, "Statements");
	bool metered = consumed_is_wanted(request);
	Json *reply = json_new(JSON_OBJECT);
	Json *responses = json_put(reply, "Responses", json_new(JSON_ARRAY));
	StatementBatch batch = {statements->count};
	List *consumed = NIL;

	for (int i = 0; i < batch.count; i++)
	{
		BatchStatement *entry = &batch.entries[i];

		entry->statement = (ItemStatement){statements->elements[i],
										   op_batch_execute_statement.name};
		run_step(prepare_entry, entry);
	}
	refuse_mixture(&batch);
	run_reads(&batch);
	run_writes(&batch, metered);

	for (int i = 0; i < batch.count; i++)
	{
		BatchStatement *entry = &batch.entries[i];

		if (entry->statement.write != NULL)
			write_resume(entry->statement.write);
		json_append(responses, response_of(entry));
		request_current()->denied_parts +=
			entry->error != NULL &&
			error_is_exception(entry->error, EXC_ACCESS_DENIED);
		if (metered && entry->ran && !was_throttled(entry))
			add_consumed(&consumed, entry);
		partiql_suspend(&entry->statement);
	}
	reply_add_consumed_list(reply, request, consumed);
	return reply;
}

const Operation op_batch_execute_statement = {"BatchExecuteStatement",
											  batch_execute_shape,
											  batch_execute_statement,
											  CONSISTENCY_EVENTUAL,
											  .effort = EFFORT_KEYED};
