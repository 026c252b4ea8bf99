/*
 * When a table's failed expiry is tried again.
 *
 * That depends on how much time the failure wasted, and may be long after the
 * worker has left, so it is kept in a table.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "core/table/definition.h"
#include "core/util/statement.h"
#include "features/ttl/retry.h"

double
expiry_now(void)
{
	return definition_seconds(definition_now());
}

static bool
read_row(TupleTableSlot *row, void *context)
{
	*(ExpiryRetry *) context =
		(ExpiryRetry){DatumGetFloat8(row->tts_values[0]),
					  DatumGetFloat8(row->tts_values[1])};
	return false;
}

ExpiryRetry
expiry_retry_read(const char *table_name)
{
	Arguments arguments = arguments_of_text(table_name);
	ExpiryRetry retry = {0};

	statement_run_internal("SELECT kept_until, retry_at "
						   "FROM dynamo_internal.ttl_retries "
						   "WHERE table_name = $1",
						   &arguments, read_row, &retry);
	return retry;
}

void
expiry_retry_write(const char *table_name, ExpiryRetry retry)
{
	Arguments arguments = arguments_of_text(table_name);

	if (!expiry_retry_is_set(retry))
	{
		statement_run_internal("DELETE FROM dynamo_internal.ttl_retries "
							   "WHERE table_name = $1",
							   &arguments, NULL, NULL);
		return;
	}
	argument_add(&arguments, FLOAT8OID, Float8GetDatum(retry.kept_until));
	argument_add(&arguments, FLOAT8OID, Float8GetDatum(retry.retry_at));
	statement_run_internal("INSERT INTO dynamo_internal.ttl_retries "
						   "SELECT name, $2, $3 FROM dynamo_internal.tables "
						   "WHERE name = $1 AND definition ? '" TIME_TO_LIVE
						   "' "
						   "ON CONFLICT (table_name) DO UPDATE "
						   "SET kept_until = $2, retry_at = $3",
						   &arguments, NULL, NULL);
}
