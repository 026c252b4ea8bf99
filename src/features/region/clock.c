/* The hybrid logical clock. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "port/atomics.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "core/util/role.h"
#include "core/util/shared.h"
#include "core/util/statement.h"
#include "features/region/clock.h"

#define COLUMN_CLOCK 3

static pg_atomic_uint64 *latest;

void
clock_observe(int64 stamp)
{
	uint64 seen = pg_atomic_read_u64(latest);

	while ((int64) seen < stamp)
	{
		if (pg_atomic_compare_exchange_u64(latest, &seen, stamp))
			break;
	}
}

/*
 * This reads the table directly, since SQL cannot run inside the access
 * method.
 */
static void
observe_saved(void)
{
	Relation self = table_open(internal_relid("region_self"), AccessShareLock);
	SysScanDesc scan = systable_beginscan(self, InvalidOid, false, NULL, 0,
										  NULL);
	HeapTuple row = systable_getnext(scan);
	bool is_null;

	if (row != NULL)
		clock_observe(
			DatumGetInt64(heap_getattr(row, COLUMN_CLOCK,
									   RelationGetDescr(self), &is_null)));
	systable_endscan(scan);
	table_close(self, AccessShareLock);
}

int64
clock_tick(void)
{
	static bool caught_up;

	if (!caught_up)
		observe_saved();
	caught_up = true;
	clock_observe(GetCurrentTimestamp() - 1);
	return (int64) pg_atomic_add_fetch_u64(latest, 1);
}

int64
clock_save(void)
{
	int64 stamp = clock_tick();
	Arguments arguments = {0};

	argument_add(&arguments, INT8OID, Int64GetDatum(stamp));
	statement_run_internal("UPDATE dynamo_internal.region_self SET clock = $1",
						   &arguments, NULL, NULL);
	return stamp;
}

Watermark
clock_watermark(Watermark last)
{
	Watermark watermark = {last.next};

	if (last.next != 0 &&
		TransactionIdPrecedes(GetActiveSnapshot()->xmin, last.next_xid))
		return last;
	watermark.next = clock_save();
	watermark.next_xid = ReadNextTransactionId();
	return watermark;
}

static void
initialize(void)
{
	pg_atomic_init_u64(latest, 0);
}

void
clock_init(void)
{
	shared_request("dynamo clock", sizeof(*latest), &latest, initialize);
}
