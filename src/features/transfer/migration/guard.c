/*
 * Keeps other writers out of a table that a migration is filling.
 *
 * The table is marked as migrating in its definition, and not in the job.  So
 * other tables pay for no lookup, and a half-copied table stays closed while
 * its job is stopped, and in a restored dump, which has no jobs.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"

#include "core/store/write_mode.h"
#include "core/util/exception.h"
#include "features/transfer/feature.h"
#include "features/transfer/migration/guard.h"

void
migration_guard_check(const Table *table)
{
	if (!table->migrating || write_mode_is_on(table, WRITE_MODE_MIGRATION))
		return;

	/* Let a dump's items in.  Its restore adds the primary key after them. */
	if (!table->is_shard && !relation_has_primary_key(table->relid))
		return;
	ereport(ERROR,
			errexception(EXC_RESOURCE_IN_USE,
						 "%s is being migrated, and takes no writes until "
						 "its cut-over",
						 table->is_shard ? "The table" :
										   psprintf("Table %s", table->name)),
			errhint("Finish the job with dynamo_cut_over(), or keep the table "
					"as it is with dynamo_abandon_migration()."));
}

static bool
wants(const Table *table)
{
	return table->migrating;
}

static void
on_change(Table *table, RowChange *change)
{
	migration_guard_check(table);
}

static void
on_truncate(Table *table, Relation partition)
{
	migration_guard_check(table);
}

/*
 * Without admit(), a deletion of an item that is yet to be copied would not be
 * refused.
 */
const ChangeConsumer migration_consumer = {
	.wants = wants,
	.admit = migration_guard_check,
	.on_change = on_change,
	.on_truncate = on_truncate,
};
