/* The table option of the billing mode and the table's own throughput. */
#include "postgres.h"

#include "api/feature.h"
#include "core/messages/tables.h"
#include "core/store/estimate.h"
#include "core/table/definition.h"
#include "core/table/fields.h"
#include "core/table/throughput.h"
#include "core/util/exception.h"

/* This member of the definition says when the table last went on demand. */
#define ON_DEMAND_SINCE "LastUpdateToPayPerRequestDateTime"

static const Field billing_fields[] = {
	{"BillingMode", FIELD_ENUM,
	 .choices = CHOICES("PROVISIONED", "PAY_PER_REQUEST")},
	INCLUDE(throughput_fields),
	{0},
};

static const Field stored_fields[] = {
	INCLUDE(billing_fields),
	{"ThroughputHistory", FIELD_OBJECT},
	{ON_DEMAND_SINCE, FIELD_TIME},
	{0},
};

static bool
asks_for_change(const Json *request)
{
	return json_get(request, "BillingMode") != NULL ||
		   throughput_is_given(request);
}

static void
start_billing(Json *definition, const Json *request)
{
	shape_copy(billing_fields, definition, json_copy(request));
	if (definition_is_on_demand(definition))
		json_put(definition, ON_DEMAND_SINCE,
				 json_get(definition, "CreationDateTime"));
	throughput_start(definition, definition_is_on_demand(definition));
}

static void
change_billing(Json *definition, const Json *request)
{
	if (json_member_is(request, "BillingMode", "PROVISIONED") &&
		json_get(request, "ProvisionedThroughput") == NULL)
		validation_error(MSG_UNITS_REQUIRED_TO_SWITCH);
	if (definition_set_choice(definition, request, "BillingMode") &&
		definition_is_on_demand(definition))
		json_set(definition, ON_DEMAND_SINCE, definition_now());
	throughput_change(definition, request,
					  definition_is_on_demand(definition));
}

static void
edit(TableChange *change)
{
	if (change->is_creation)
		start_billing(change->definition, change->request);
	else
		change_billing(change->definition, change->request);
}

/* As in DynamoDB, a table that has never been on demand has no summary. */
static void
describe(Json *description, const Table *table, const TableEstimate *estimate)
{
	const Json *definition = table->definition;

	if (json_get(definition, ON_DEMAND_SINCE) != NULL)
	{
		Json *summary = json_ensure(description, "BillingModeSummary",
									JSON_OBJECT);

		json_put(summary, "BillingMode", json_get(definition, "BillingMode"));
		json_put(summary, ON_DEMAND_SINCE,
				 json_get(definition, ON_DEMAND_SINCE));
	}
	throughput_describe(description, definition);
}

const TableOption billing_option = {
	.create_fields = billing_fields,
	.update_fields = billing_fields,
	.asks_for_change = asks_for_change,
	.edit = edit,
	.describe = describe,
	.described_as = "OnDemandThroughput",
	.layout_fields = stored_fields,
};
