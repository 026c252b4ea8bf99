/*
 * Keeps the library from using a catalog of another stored format.
 *
 * Each backend remembers a format that it has accepted, until a trigger on
 * dynamo_internal.format invalidates that relation.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "core/task/schedule.h"
#include "core/util/exception.h"
#include "core/util/format.h"
#include "core/util/invalidation.h"
#include "core/util/role.h"

#define COLUMN_VERSION 1

static Oid format_relid;
static bool accepted;

/* Counts invalidations, so that a read can tell if it raced with one. */
static uint64 invalidation_count;

static void
on_invalidation(Oid relid)
{
	if (relid == format_relid || !OidIsValid(relid))
	{
		accepted = false;
		invalidation_count++;
	}
}

/*
 * Returns the newest version: a restore with triggers disabled leaves two
 * rows.
 */
static int32
read_version(Oid relid)
{
	Relation relation = table_open(relid, AccessShareLock);
	SysScanDesc scan = systable_beginscan(relation, InvalidOid, false, NULL, 0,
										  NULL);
	int32 newest = 0;
	HeapTuple row;

	while ((row = systable_getnext(scan)) != NULL)
	{
		bool is_null;
		int32 version = DatumGetInt32(heap_getattr(row, COLUMN_VERSION,
												   RelationGetDescr(relation),
												   &is_null));

		newest = Max(newest, version);
	}
	systable_endscan(scan);
	table_close(relation, AccessShareLock);
	return newest;
}

/* Returns 0 if there is no format to go by. */
static int32
stored_version(void)
{
	/* pg_upgrade brings the tables' rows only after their definitions. */
	if (IsBinaryUpgrade || !extension_is_installed())
		return 0;

	invalidation_watch(on_invalidation);
	format_relid = get_relname_relid("format",
									 get_namespace_oid(INTERNAL_SCHEMA, true));

	/*
	 * The relation is missing while the extension is being created or dropped.
	 */
	return OidIsValid(format_relid) ? read_version(format_relid) : 0;
}

static NORETURN void
refuse_newer(int32 version)
{
	ereport(ERROR,
			errexception(EXC_UNAVAILABLE,
						 "This database has stored format %d, but the "
						 "dynamo library knows only formats up to %d",
						 version, FORMAT_VERSION),
			errhint("Install a later version of dynamo, and restart the "
					"server."));
}

static NORETURN void
refuse_outdated(void)
{
	/* The launcher may not have noticed a database that was just copied. */
	tasks_wake_all();
	ereport(ERROR,
			errexception(EXC_UNAVAILABLE,
						 "This database is being updated to dynamo %s",
						 EXTENSION_VERSION),
			errhint("Try again. If this lasts, see the primary server's log, "
					"or run ALTER EXTENSION dynamo UPDATE there."));
}

void
format_require(void)
{
	uint64 count_before = invalidation_count;
	int32 version = accepted ? 0 : stored_version();

	if (version == 0)
		return;
	if (version > FORMAT_VERSION)
		refuse_newer(version);

	/* Logical decoding must also read the WAL from before the update. */
	if (version < FORMAT_VERSION && !HistoricSnapshotActive())
		refuse_outdated();
	accepted = version == FORMAT_VERSION && invalidation_count == count_before;
}

bool
format_is_outdated(void)
{
	int32 version = accepted ? 0 : stored_version();

	return version != 0 && version < FORMAT_VERSION;
}

bool
format_is_accepted(void)
{
	return accepted;
}
