/* The SQL functions behind distributed tables. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "fmgr.h"

#include "core/request/arguments.h"
#include "core/store/table_open.h"
#include "core/util/exception.h"
#include "features/citus/distribute.h"
#include "features/citus/metadata.h"

PG_FUNCTION_INFO_V1(dynamo_distribute_table);
PG_FUNCTION_INFO_V1(dynamo_whole_size);
PG_FUNCTION_INFO_V1(dynamo_size_on_page);
PG_FUNCTION_INFO_V1(dynamo_is_distributed);

Datum
dynamo_is_distributed(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(citus_distributes(PG_GETARG_OID(0)));
}

Datum
dynamo_whole_size(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32((int32) toast_raw_datum_size(PG_GETARG_DATUM(0)));
}

Datum
dynamo_size_on_page(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(
		(int32) (SizeofHeapTupleHeader + VARSIZE_ANY(PG_GETARG_POINTER(0))));
}

Datum
dynamo_distribute_table(PG_FUNCTION_ARGS)
{
	const char *beside = NULL;
	int shard_count = PG_ARGISNULL(1) ? 0 : PG_GETARG_INT32(1);
	Str name = required_name(fcinfo, 0);

	if (!PG_ARGISNULL(1) && shard_count < 1)
		validation_error("shard_count must be at least 1");
	if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2))
		validation_error("Give shard_count or colocate_with, but not both");

	/*
	 * Qualify the name, because Citus looks it up under another search_path.
	 */
	if (!PG_ARGISNULL(2))
	{
		beside = getObjectIdentity(&(ObjectAddress){RelationRelationId,
													PG_GETARG_OID(2)},
								   true);
		if (beside == NULL)
			validation_error("colocate_with names no relation");
	}

	(void) table_open_to_change(name, AccessExclusiveLock);
	(void) distribute_table(catalog_open(name, AccessExclusiveLock), beside,
							shard_count);
	PG_RETURN_VOID();
}
