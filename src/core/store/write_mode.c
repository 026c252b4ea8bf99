/*
 * Marks on a table's writes, which tell its change consumers who is writing.
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "utils/fmgrprotos.h"

#include "core/store/layout.h"
#include "core/store/write_mode.h"

typedef struct ActiveMode
{
	Oid table; /* InvalidOid while the mode is off */
	SubTransactionId began_in;
} ActiveMode;

static ActiveMode modes[WRITE_MODE_COUNT];

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT ||
		event == XACT_EVENT_PREPARE)
		memset(modes, 0, sizeof(modes));
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
						SubTransactionId parent, void *unused)
{
	for (WriteMode mode = 0; mode < WRITE_MODE_COUNT; mode++)
	{
		if (event == SUBXACT_EVENT_ABORT_SUB &&
			modes[mode].began_in >= subtransaction)
			modes[mode].table = InvalidOid;
	}
}

void
write_mode_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}

void
write_mode_begin(const Table *table, WriteMode mode)
{
	modes[mode] = (ActiveMode){table->relid, GetCurrentSubTransactionId()};
	distribution_pass_write_mode(table, mode, true);
}

void
write_mode_end(const Table *table, WriteMode mode)
{
	modes[mode].table = InvalidOid;
	distribution_pass_write_mode(table, mode, false);
}

bool
write_mode_is_on(const Table *table, WriteMode mode)
{
	if (table->is_shard)
		return distribution->has_write_mode(mode);
	return modes[mode].table == table->relid;
}

bool
write_is_by_trigger(void)
{
	LOCAL_FCINFO(no_arguments, 0);

	InitFunctionCallInfoData(*no_arguments, NULL, 0, InvalidOid, NULL, NULL);
	return DatumGetInt32(pg_trigger_depth(no_arguments)) > 0;
}

bool
write_mode_is_expiring(Relation partition)
{
	Oid table = modes[WRITE_MODE_EXPIRY].table;

	return OidIsValid(table) && layout_of(partition).parent == table &&
		   !write_is_by_trigger();
}
