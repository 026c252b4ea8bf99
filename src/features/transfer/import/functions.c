/* The SQL functions that import a table's definition and its items. */
#include "postgres.h"

#include "api/feature.h"
#include "api/run.h"
#include "core/request/arguments.h"
#include "features/audit/calls.h"
#include "features/transfer/import/import.h"
#include "features/transfer/job/functions.h"
#include "features/transfer/saved_definition.h"

PG_FUNCTION_INFO_V1(dynamo_import);
PG_FUNCTION_INFO_V1(dynamo_create_table_from);

Datum
dynamo_import(PG_FUNCTION_ARGS)
{
	static const Argument arguments[] = {
		{"table_name", ARG_TEXT},	 {"source", ARG_TEXT},
		{"format", ARG_TEXT},		 {"plain", ARG_BOOL},
		{"source_table", ARG_TEXT},	 {"delimiter", ARG_TEXT},
		{"header", ARG_TEXTS},		 {"column_types", ARG_JSON},
		{"encoding", ARG_TEXT},		 {"skip_bad_items", ARG_BOOL},
		{"allow_partial", ARG_BOOL}, {"server", ARG_TEXT},
		{"background", ARG_BOOL},
	};
	Json *options =
		call_from_arguments(fcinfo, arguments, lengthof(arguments)).request;
	Str table = required_name(fcinfo, 0);
	bool background = json_get_bool(options, "background", false);

	(void) required_argument(fcinfo, 1);
	json_set(options, "table_name", NULL);
	json_set(options, "background", NULL);
	audit_function("dynamo_import", str_to_cstring(table), NULL);
	return job_result(fcinfo, import_start(table, options, background));
}

Datum
dynamo_create_table_from(PG_FUNCTION_ARGS)
{
	const Json *request = saved_definition_request(jsonb_argument(fcinfo, 0),
												   cstring_argument(fcinfo,
																	1));

	PG_RETURN_JSONB_P(
		json_to_jsonb(json_get(operation_run(&op_create_table, request),
							   "TableDescription")));
}
