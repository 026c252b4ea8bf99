/* Keeps a duty's last error in our catalog, for the status views. */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/task/failure.h"
#include "core/util/statement.h"

bool
failure_record(const char *catalog, const char *column, const char *key,
			   const char *error)
{
	Arguments arguments = {.nulls = {error == NULL}};
	char *sql = psprintf("UPDATE dynamo_internal.%s SET error = $1, "
						 "failing_since = CASE WHEN $1 IS NOT NULL "
						 "THEN coalesce(failing_since, now()) END "
						 "WHERE %s = %s AND error IS DISTINCT FROM $1",
						 catalog, column, quote_literal_cstr(key));

	argument_add_text(&arguments, error ? error : "");
	return statement_run_internal(sql, &arguments, NULL, NULL) > 0 &&
		   error != NULL;
}
