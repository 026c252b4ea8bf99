/*
 * Keeps the library from data that a later version wrote.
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

#include "base/exception.h"
#include "base/format.h"
#include "base/invalidation.h"
#include "base/role.h"

#define COLUMN_VERSION 1

static Oid format_relid;
static bool accepted;

/* So that a read can tell if it raced with an invalidation. */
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

/* A restore with triggers disabled leaves a second row. */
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

void
format_require(void)
{
	uint64 count_before = invalidation_count;
	int32 version;

	/* pg_upgrade brings the tables' rows only after their definitions. */
	if (accepted || IsBinaryUpgrade || !extension_is_installed())
		return;

	invalidation_watch(on_invalidation);
	format_relid = get_relname_relid("format",
									 get_namespace_oid(INTERNAL_SCHEMA, true));
	if (!OidIsValid(format_relid))
		return; /* the extension is being created or dropped */

	version = read_version(format_relid);
	if (version > FORMAT_VERSION)
		ereport(ERROR,
				errexception(EXC_UNAVAILABLE,
							 "This database has stored format %d, but the "
							 "dynamo library knows only formats up to %d",
							 version, FORMAT_VERSION),
				errhint("Install a later version of dynamo, and restart the "
						"server."));
	accepted = invalidation_count == count_before;
}

bool
format_is_accepted(void)
{
	return accepted;
}
