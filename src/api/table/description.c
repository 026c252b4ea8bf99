/* DynamoDB's TableDescription. */
#include "postgres.h"

#include "api/table/description.h"
#include "api/table/encryption.h"
#include "core/store/estimate.h"
#include "core/table/definition.h"
#include "core/table/names.h"
#include "core/table/throughput.h"
#include "features/region/group.h"
#include "features/stream/option.h"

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

	json_set_from(description, index->definition, as_defined,
				  lengthof(as_defined));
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
	json_set_from(description, definition, as_defined, lengthof(as_defined));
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
	return json_copy(description);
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
