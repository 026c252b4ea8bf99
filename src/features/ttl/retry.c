/*
 * What is going wrong with a table's time to live.
 *
 * It is in a table both for operators to see and because workers come and go.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/table/definition.h"
#include "core/util/statement.h"
#include "features/ttl/retry.h"

double
trouble_now(void)
{
	return definition_seconds(definition_now());
}

static bool
read_row(TupleTableSlot *row, void *context)
{
	*(Trouble *) context = (Trouble){TextDatumGetCString(row->tts_values[0]),
									 DatumGetFloat8(row->tts_values[1]),
									 DatumGetFloat8(row->tts_values[2])};
	return false;
}

Trouble
trouble_read(const char *table_name)
{
	Arguments arguments = {0};
	Trouble trouble = {0};

	argument_add_text(&arguments, table_name);
	statement_run_internal("SELECT error, kept_until, retry_at "
						   "FROM dynamo_internal.ttl_troubles "
						   "WHERE table_name = $1",
						   &arguments, read_row, &trouble);
	return trouble;
}

void
trouble_write(const char *table_name, const Trouble *trouble)
{
	Trouble old = trouble_read(table_name);
	bool is_news = old.error == NULL || strcmp(old.error, trouble->error) != 0;
	Arguments arguments = {0};

	if (!is_news && old.kept_until == trouble->kept_until &&
		old.retry_at == trouble->retry_at)
		return;

	argument_add_text(&arguments, table_name);
	argument_add_text(&arguments, trouble->error);
	argument_add(&arguments, FLOAT8OID, Float8GetDatum(trouble->kept_until));
	argument_add(&arguments, FLOAT8OID, Float8GetDatum(trouble->retry_at));
	if (statement_run_internal(
			"INSERT INTO dynamo_internal.ttl_troubles "
			"SELECT name, $2, $3, $4, now() FROM dynamo_internal.tables "
			"WHERE name = $1 AND definition ? '" TIME_TO_LIVE "' "
			"ON CONFLICT (table_name) DO UPDATE "
			"SET error = $2, kept_until = $3, retry_at = $4",
			&arguments, NULL, NULL) > 0 &&
		is_news)
		ereport(LOG, errmsg("could not expire items of table \"%s\": %s",
							table_name, trouble->error));
}

void
trouble_clear(const char *table_name)
{
	Arguments arguments = arguments_of_text(table_name);

	statement_run_internal("DELETE FROM dynamo_internal.ttl_troubles "
						   "WHERE table_name = $1",
						   &arguments, NULL, NULL);
}
