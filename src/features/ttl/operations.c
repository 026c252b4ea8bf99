/* UpdateTimeToLive and DescribeTimeToLive. */
#include "postgres.h"

#include "core/messages/tables.h"
#include "core/request/fields.h"
#include "core/request/operation.h"
#include "core/store/table_open.h"
#include "core/table/definition.h"
#include "core/util/exception.h"
#include "features/ttl/expiry.h"
#include "features/ttl/feature.h"

#define ATTRIBUTE_NAME_MAX 255

static const Field specification[] = {
	{"Enabled", FIELD_BOOL, .required = true},
	{"AttributeName", FIELD_STRING, .required = true, .min = 1,
	 .max = ATTRIBUTE_NAME_MAX},
	{0},
};

static const Field update_shape[] = {
	TABLE_NAME_FIELD,
	{"TimeToLiveSpecification", FIELD_STRUCT, .required = true,
	 .members = specification},
	{0},
};

static Json *
describe_time_to_live(const Json *request)
{
	static const char *const statuses[] = {
		[EXPIRY_DISABLED] = "DISABLED",
		[EXPIRY_ENABLING] = "ENABLING",
		[EXPIRY_ENABLED] = "ENABLED",
		[EXPIRY_DISABLING] = "DISABLING",
	};
	Table *table = table_open_to_describe(
		json_get(request, "TableName")->text);
	ExpiryStatus status = expiry_status(table);
	Json *description = json_object_with("TimeToLiveStatus",
										 json_new_cstring(statuses[status]));

	if (status != EXPIRY_DISABLED)
		json_put(description, "AttributeName",
				 json_new_string(str_copy(expiry_attribute(table))));
	return json_object_with("TimeToLiveDescription", description);
}

static void
check_change(const Table *table, const Json *wanted)
{
	ExpiryStatus status = expiry_status(table);
	bool enable = json_get_bool(wanted, "Enabled", false);

	if (enable && table->migrating)
		exception_raise(EXC_RESOURCE_IN_USE,
						"Table %s is being migrated, and takes its source's "
						"time to live at the cut-over. Change it at the "
						"source, or here afterwards",
						table->name);
	if (status == EXPIRY_DISABLED || status == EXPIRY_DISABLING)
	{
		if (!enable)
			validation_error(MSG_TTL_ALREADY_DISABLED);
		if (status == EXPIRY_DISABLING)
			validation_error(MSG_TTL_CHANGED_TOO_SOON);
	}
	else if (!str_equal(expiry_attribute(table), attribute_name(wanted)))
		validation_error(MSG_TTL_OTHER_ATTRIBUTE,
						 STR_ARG(expiry_attribute(table)));
	else if (enable)
		validation_error(MSG_TTL_ALREADY_ENABLED);
}

static Json *
update_time_to_live(const Json *request)
{
	Json *wanted = json_get(request, "TimeToLiveSpecification");
	Table *table = table_open_to_edit(json_get(request, "TableName")->text);

	check_change(table, wanted);
	expiry_change(table, wanted);
	return json_object_with("TimeToLiveSpecification", wanted);
}

const Operation op_describe_time_to_live = {"DescribeTimeToLive",
											table_name_shape,
											describe_time_to_live,
											CONSISTENCY_EVENTUAL,
											.effort = EFFORT_BRIEF};
const Operation op_update_time_to_live = {"UpdateTimeToLive", update_shape,
										  update_time_to_live};
