/* The SQL functions behind time to live. */
#include "postgres.h"

#include "commands/trigger.h"
#include "executor/spi.h"
#include "utils/rel.h"

#include "core/item/stored.h"
#include "core/request/arguments.h"
#include "core/store/restore.h"

PG_FUNCTION_INFO_V1(dynamo_expiry);
PG_FUNCTION_INFO_V1(dynamo_note_restore);

/* Returns an item's expiry time, or NULL unless the attribute is a number. */
Datum
dynamo_expiry(PG_FUNCTION_ARGS)
{
	const Value *value = stored_decode(
		stored_attribute(PG_GETARG_JSONB_P(0), bytes_argument(fcinfo, 1)));

	if (value == NULL || value->type != VALUE_N)
		PG_RETURN_NULL();
	PG_RETURN_FLOAT8(strtod(str_to_cstring(value->text), NULL));
}

/*
 * A row trigger, on a catalog whose first column is a table's name.  It notes
 * that this session may be restoring that table.
 */
Datum
dynamo_note_restore(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "not called as a trigger");
	restore_note(SPI_getvalue(trigger->tg_trigtuple,
							  RelationGetDescr(trigger->tg_relation), 1));
	return PointerGetDatum(NULL);
}
