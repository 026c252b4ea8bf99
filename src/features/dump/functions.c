/* The SQL functions behind the triggers that take in a dump's rows. */
#include "postgres.h"

#include "commands/trigger.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "core/store/restore.h"
#include "core/util/role.h"
#include "features/dump/access.h"
#include "features/dump/adopt.h"
#include "features/dump/keep.h"

PG_FUNCTION_INFO_V1(dynamo_is_restoring);
PG_FUNCTION_INFO_V1(dynamo_is_kept);
PG_FUNCTION_INFO_V1(dynamo_report_left_out);
PG_FUNCTION_INFO_V1(dynamo_adopt_definition);

Datum
dynamo_is_restoring(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(restore_is_running());
}

Datum
dynamo_is_kept(PG_FUNCTION_ARGS)
{
	char *relation = pstrdup(NameStr(*PG_GETARG_NAME(0)));

	PG_RETURN_BOOL(keep_find(makeRangeVar(TABLE_SCHEMA, relation, -1)) !=
				   NULL);
}

Datum
dynamo_report_left_out(PG_FUNCTION_ARGS)
{
	restored_access_report(TextDatumGetCString(PG_GETARG_DATUM(0)));
	PG_RETURN_VOID();
}

/* Returns a column of the new row, or 0 if the column is null. */
static Datum
new_value(const TriggerData *trigger, const char *column)
{
	TupleDesc columns = RelationGetDescr(trigger->tg_relation);
	bool is_null;

	return SPI_getbinval(trigger->tg_trigtuple, columns,
						 SPI_fnumber(columns, column), &is_null);
}

/*
 * This BEFORE INSERT trigger on dynamo_internal.tables hands the row to
 * adopt.c, and cancels the insertion itself.
 */
Datum
dynamo_adopt_definition(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	Datum name;
	Datum definition;

	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "not called as a trigger");
	name = new_value(trigger, "name");
	definition = new_value(trigger, "definition");
	if (name == 0 || definition == 0)
		ereport(WARNING, errmsg("could not restore an incomplete row of "
								"dynamo_internal.tables"));
	else
		adopt_catalog_row(TextDatumGetCString(name),
						  DatumGetJsonbP(definition));
	return PointerGetDatum(NULL);
}
