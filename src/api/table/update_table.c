/*
 * UpdateTable.
 *
 * It edits a copy of the definition, checks the result as CreateTable would,
 * and then makes the relations match.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"

#include "api/table/description.h"
#include "api/table/encryption.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/store/table_open.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/fields.h"
#include "core/table/rules.h"
#include "core/table/throughput.h"
#include "core/util/exception.h"
#include "features/index/option.h"
#include "features/partition/request.h"
#include "features/region/option.h"
#include "features/stream/option.h"

static const Field update_table_shape[] = {
	TABLE_NAME_FIELD,
	{"AttributeDefinitions", FIELD_LIST, .max = MAX_ATTRIBUTE_DEFINITIONS,
	 .element = &attribute_definition},
	INCLUDE(table_option_fields),
	{INDEX_UPDATES, FIELD_LIST, .element = &index_update_element},
	STREAM_SPECIFICATION_FIELD,
	INCLUDE(replica_update_fields),
	{0},
};

static bool
asks_for_change(const Json *request)
{
	static const char *const changes[] = {
		"BillingMode",		"DeletionProtectionEnabled",
		"SSESpecification", "StreamSpecification",
		"TableClass",		REPLICA_UPDATES,
	};
	const Json *updates = json_get(request, INDEX_UPDATES);

	for (int i = 0; i < (int) lengthof(changes); i++)
	{
		if (json_get(request, changes[i]) != NULL)
			return true;
	}
	return throughput_is_given(request) || (updates && updates->count > 0);
}

/* A writer can name a partition directly. */
static Table *
open_table(const Json *request, LOCKMODE lock)
{
	Table *table = table_open_to_change(json_get(request, "TableName")->text,
										lock);

	if (lock != ShareUpdateExclusiveLock)
		(void) find_inheritance_children(table->relid, lock);
	return catalog_open(str_from_cstring(table->name), lock);
}

/* Returns whether the member changed. */
static bool
edit_choice(Json *definition, const Json *request, const char *member)
{
	Json *given = json_get(request, member);

	if (given == NULL ||
		json_member_is(definition, member, str_to_cstring(given->text)))
		return false;
	json_set(definition, member, given);
	return true;
}

static void
edit_billing(Json *definition, const Json *request)
{
	if (json_member_is(request, "BillingMode", "PROVISIONED") &&
		json_get(request, "ProvisionedThroughput") == NULL)
		invalid_parameter("ProvisionedThroughput must be specified when "
						  "BillingMode is PROVISIONED");
	if (edit_choice(definition, request, "BillingMode") &&
		definition_is_on_demand(definition))
		json_set(definition, ON_DEMAND_SINCE, definition_now());
	throughput_change(definition, request,
					  definition_is_on_demand(definition));
}

static void
edit_options(Json *definition, const Json *request)
{
	Json *protection = json_get(request, "DeletionProtectionEnabled");

	if (protection != NULL)
		json_set(definition, "DeletionProtectionEnabled", protection);
	if (edit_choice(definition, request, "TableClass"))
		json_set(definition, TABLE_CLASS_SINCE, definition_now());
	encryption_edit(definition, request);
}

static Json *
update_table(const Json *request)
{
	LOCKMODE replicas_lock = replica_updates_check(request);
	LOCKMODE lock;
	Table *before;
	Table *after;
	Json *definition;

	if (!asks_for_change(request))
		validation_error("At least one of ProvisionedThroughput, BillingMode, "
						 "UpdateStreamEnabled, GlobalSecondaryIndexUpdates or "
						 "SSESpecification or ReplicaUpdates is required");

	lock = index_updates_check(request);
	lock = Max(lock, replicas_lock);
	if (json_get(request, "StreamSpecification") != NULL)
		lock = AccessExclusiveLock;
	stream_specification_prepare(request);

	before = open_table(request, lock);
	definition = definition_copy(before);
	edit_billing(definition, request);
	edit_options(definition, request);
	index_updates_edit(definition, request);
	replica_updates_edit(definition, before, request);
	rules_check(definition);
	definition_identify_indexes(definition);

	after = catalog_row_update(before, definition);
	index_updates_match_relations(before, after);
	split_follow_throughput(before, after);
	after = stream_specification_apply(after, request, false);
	return json_object_with("TableDescription",
							table_description(after, "ACTIVE"));
}

const Operation op_update_table = {"UpdateTable", update_table_shape,
								   update_table};
