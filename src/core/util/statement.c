/* Runs SQL through SPI, handing each row to a callback. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/util/role.h"
#include "core/util/statement.h"

typedef struct Receiver
{
	DestReceiver base;
	RowVisitor visit;
	void *context;
	MemoryContext memory;
} Receiver;

int
argument_add(Arguments *arguments, Oid type, Datum value)
{
	if (arguments->count == STATEMENT_MAX_ARGUMENTS)
		elog(ERROR, "too many statement arguments");
	arguments->types[arguments->count] = type;
	arguments->values[arguments->count] = value;
	return ++arguments->count;
}

int
argument_add_text(Arguments *arguments, const char *text)
{
	int number = argument_add(arguments, TEXTOID,
							  text ? CStringGetTextDatum(text) : (Datum) 0);

	if (text == NULL)
		arguments->nulls[number - 1] = true;
	return number;
}

int
argument_add_array(Arguments *arguments, ArrayBuildState *elements)
{
	/* The type must be read before the state is freed. */
	Oid type = get_array_type(elements->element_type);

	return argument_add(arguments, type,
						makeArrayResult(elements, CurrentMemoryContext));
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *self)
{
	Receiver *receiver = (Receiver *) self;
	MemoryContext executor_memory;
	bool more;

	if (receiver->visit == NULL)
		return true;
	slot_getallattrs(row);
	executor_memory = MemoryContextSwitchTo(receiver->memory);
	more = receiver->visit(row, receiver->context);
	MemoryContextSwitchTo(executor_memory);
	return more;
}

ParamListInfo
arguments_to_parameters(const Arguments *arguments)
{
	ParamListInfo parameters;

	/* An empty list crashes Citus. */
	if (arguments == NULL || arguments->count == 0)
		return NULL;
	parameters = makeParamList(arguments->count);
	for (int i = 0; i < arguments->count; i++)
		parameters->params[i] = (ParamExternData){arguments->values[i],
												  arguments->nulls[i],
												  PARAM_FLAG_CONST,
												  arguments->types[i]};
	return parameters;
}

static uint64
run(const char *sql, SPIPlanPtr plan, bool read_only,
	const Arguments *arguments, RowVisitor visit, void *context)
{
	Receiver receiver = {*None_Receiver, visit, context, CurrentMemoryContext};
	SPIExecuteOptions options = {.read_only = read_only,
								 .dest = &receiver.base};
	uint64 rows;
	int result;

	receiver.base.receiveSlot = receive_row;
	SPI_connect();
	options.params = arguments_to_parameters(arguments);
	result = plan ? SPI_execute_plan_extended(plan, &options) :
					SPI_execute_extended(sql, &options);
	if (result < 0)
		elog(ERROR, "could not run statement: %s",
			 SPI_result_code_string(result));
	rows = SPI_processed;
	SPI_finish();
	return rows;
}

uint64
statement_run(const char *sql, const Arguments *arguments, RowVisitor visit,
			  void *context)
{
	return run(sql, NULL, false, arguments, visit, context);
}

uint64
statement_run_plan(SPIPlanPtr plan, const Arguments *arguments,
				   RowVisitor visit, void *context)
{
	return run(NULL, plan, false, arguments, visit, context);
}

uint64
statement_run_in_snapshot(SPIPlanPtr plan, const Arguments *arguments,
						  RowVisitor visit, void *context)
{
	return run(NULL, plan, true, arguments, visit, context);
}

uint64
statement_read(const char *sql, RowVisitor visit, void *context)
{
	return run(sql, NULL, true, NULL, visit, context);
}

uint64
statement_run_internal(const char *sql, const Arguments *arguments,
					   RowVisitor visit, void *context)
{
	RoleSwitch outer = role_enter(extension_owner());
	uint64 rows = run(sql, NULL, false, arguments, visit, context);

	role_leave(outer);
	return rows;
}

bool
collect_jsonb(TupleTableSlot *row, void *context)
{
	if (!row->tts_isnull[0])
		*(Jsonb **) context = DatumGetJsonbPCopy(row->tts_values[0]);
	return true;
}

bool
collect_int64(TupleTableSlot *row, void *context)
{
	if (!row->tts_isnull[0])
		*(int64 *) context = DatumGetInt64(row->tts_values[0]);
	return true;
}

bool
collect_texts(TupleTableSlot *row, void *context)
{
	List **texts = context;

	if (!row->tts_isnull[0])
		*texts = lappend(*texts, TextDatumGetCString(row->tts_values[0]));
	return true;
}
