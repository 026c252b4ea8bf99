/*
 * Keeps other writers out of a table that a migration is filling.
 *
 * The mark is in the table's definition, and not in the job.  So it costs
 * other tables no lookup, and a half-copied table stays closed while its job
 * is stopped, and in a restored dump, which has no jobs.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"

#include "core/util/exception.h"
#include "features/citus/nodes.h"
#include "features/transfer/migration/guard.h"

#define WRITING_MIGRATION "dynamo.writing_migration"

static Oid passed_table;

/* This tells a shard's node.  Nothing else heeds it. */
static bool writing_migration;

static void
on_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT ||
		event == XACT_EVENT_PREPARE)
		passed_table = InvalidOid;
}

void
migration_guard_init(void)
{
	DefineCustomBoolVariable(WRITING_MIGRATION,
							 "Set by the migration of a distributed table.",
							 NULL, &writing_migration, false, PGC_USERSET,
							 GUC_NO_SHOW_ALL | GUC_DISALLOW_IN_FILE, NULL,
							 NULL, NULL);
	RegisterXactCallback(on_transaction_event, NULL);
}

void
migration_guard_pass(const Table *table)
{
	passed_table = table->relid;
	if (table->distributed)
	{
		bool began = nodes_begin_writing();

		nodes_set(WRITING_MIGRATION, "on");
		nodes_end_writing(began);
	}
}

void
migration_guard_require_pass(const Table *table)
{
	if (table->is_shard ? writing_migration : table->relid == passed_table)
		return;

	/* A restore from a dump adds the primary key after the items. */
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
