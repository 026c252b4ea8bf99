/* What the operations on whole tables share. */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/guc.h"

#include "base/exception.h"
#include "catalog/definition.h"
#include "catalog/names.h"
#include "catalog/replicas.h"
#include "catalog/throughput.h"
#include "ops/description.h"
#include "ops/encryption.h"
#include "ops/operation.h"
#include "ops/stream_specification.h"
#include "storage/estimate.h"

#define DISTRIBUTED_LOCK_TIMEOUT "500ms"

bool
table_exists(Str name)
{
	const Table *table = catalog_find(name, AccessShareLock);

	if (table != NULL)
		UnlockRelationOid(table->relid, AccessShareLock);
	return table != NULL;
}

static Table *
find_table(Str parameter, LOCKMODE lock)
{
	Str name = table_name_from_parameter(parameter);
	Table *table = catalog_find(name, lock);

	if (table == NULL)
		exception_raise(EXC_RESOURCE_NOT_FOUND,
						"Requested resource not found: Table: %.*s not found",
						STR_ARG(name));
	return table;
}

Table *
table_open_to_describe(Str parameter)
{
	Table *table = find_table(parameter, AccessShareLock);

	if (pg_class_aclmask(table->relid, GetUserId(), ACL_ALL_RIGHTS_RELATION,
						 ACLMASK_ANY) == 0)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, table->name);
	return table;
}

static void
require_owner(const Table *table)
{
	if (!relation_ownercheck(table->relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, table->name);
}

Table *
table_open_to_change(Str parameter, LOCKMODE lock)
{
	Table *table = find_table(parameter, AccessShareLock);

	/* Two owners who each kept the weaker lock would deadlock. */
	require_owner(table);
	UnlockRelationOid(table->relid, AccessShareLock);

	/* The endpoint's usual wait is shorter than any work on other nodes. */
	if (table->distributed && operation_endpoint.data != NULL)
		set_config_option("lock_timeout", DISTRIBUTED_LOCK_TIMEOUT,
						  PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true,
						  0, false);

	table = find_table(parameter, lock);
	require_owner(table);
	return table;
}

Table *
table_open_to_edit(Str parameter)
{
	(void) table_open_to_change(parameter, ShareUpdateExclusiveLock);
	return catalog_open(parameter, ShareUpdateExclusiveLock);
}

/* As in DynamoDB, a table that has only had the default has no summary. */
static void
add_summaries(Json *description, const Json *definition)
{
	Json *summary;

	if (json_get(definition, ON_DEMAND_SINCE) != NULL)
	{
		summary = json_ensure(description, "BillingModeSummary", JSON_OBJECT);
		json_put(summary, "BillingMode", json_get(definition, "BillingMode"));
		json_put(summary, ON_DEMAND_SINCE,
				 json_get(definition, ON_DEMAND_SINCE));
	}
	if (json_get(definition, "TableClass") != NULL)
	{
		summary = json_ensure(description, "TableClassSummary", JSON_OBJECT);
		json_put(summary, "TableClass", json_get(definition, "TableClass"));
		json_set(summary, "LastUpdateDateTime",
				 json_get(definition, TABLE_CLASS_SINCE));
	}
}

static void
add_sizes(Json *description, const char *bytes_member,
		  const Estimate *estimate)
{
	if (estimate == NULL)
		return;
	json_put(description, "ItemCount", json_new_integer(estimate->items));
	json_put(description, bytes_member, json_new_integer(estimate->bytes));
}

static Json *
index_description(const Table *table, const SecondaryIndex *index,
				  const Estimate *estimate)
{
	static const char *const as_defined[] = {"IndexName", "KeySchema",
											 "Projection", "Backfilling"};
	Json *description = json_new(JSON_OBJECT);

	for (int i = 0; i < (int) lengthof(as_defined); i++)
		json_set(description, as_defined[i],
				 json_get(index->definition, as_defined[i]));
	json_put(description, "IndexArn",
			 json_new_cstring(psprintf("%s/index/%s", table_arn(table->name),
									   index->name)));
	add_sizes(description, "IndexSizeBytes", estimate);
	if (index->kind == INDEX_LOCAL)
		return description;

	json_put(description, "IndexStatus",
			 json_new_cstring(index->backfilling ? "CREATING" : "ACTIVE"));
	throughput_describe(description, index->definition);
	return description;
}

static void
add_indexes(Json *description, const Table *table,
			const TableEstimate *estimate)
{
	const ListCell *cell;

	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		json_append(json_ensure(description, index_list_name(index),
								JSON_ARRAY),
					index_description(table, index,
									  estimate->unknown ?
										  NULL :
										  &estimate->indexes[index->number]));
	}
}

static Json *
describe(Table *table, const char *status, TableEstimate estimate)
{
	static const char *const as_defined[] = {"TableId", "CreationDateTime",
											 "AttributeDefinitions",
											 "KeySchema"};
	const Json *definition = table->definition;
	Json *description = json_new(JSON_OBJECT);

	json_put(description, "TableName", json_new_cstring(table->name));
	json_put(description, "TableArn",
			 json_new_cstring(table_arn(table->name)));
	json_put(description, "TableStatus", json_new_cstring(status));
	for (int i = 0; i < (int) lengthof(as_defined); i++)
		json_put(description, as_defined[i],
				 json_get(definition, as_defined[i]));
	json_put(description, "DeletionProtectionEnabled",
			 json_new_bool(json_get_bool(definition,
										 "DeletionProtectionEnabled", false)));
	add_sizes(description, "TableSizeBytes",
			  estimate.unknown ? NULL : &estimate.table);
	json_set(description, "RestoreSummary",
			 json_get(definition, "RestoreSummary"));
	add_summaries(description, definition);
	throughput_describe(description, definition);
	encryption_describe(description, definition);
	add_indexes(description, table, &estimate);
	stream_specification_describe(description, table);
	group_describe(description, table);

	/* The definition may leave the cache when the transaction ends. */
	return json_from_jsonb(json_to_jsonb(description));
}

Json *
table_description(Table *table, const char *status)
{
	return describe(table, status, estimate_table(table));
}

Json *
new_table_description(Table *table)
{
	return describe(table, "ACTIVE", (TableEstimate){0});
}
