/*
 * Time to live as a table option.  It has operations of its own, so the option
 * is only for dumps and replicas.
 */
#include "postgres.h"

#include "core/table/definition.h"
#include "core/table/wellformed.h"
#include "features/ttl/expiry.h"
#include "features/ttl/feature.h"

static const Field shared_fields[] = {
	{TIME_TO_LIVE, FIELD_STRUCT,
	 .members = MEMBERS({"Enabled", FIELD_BOOL},
						{"AttributeName", FIELD_STRING})},
	{0},
};

static bool
is_wellformed(const Json *definition)
{
	return wellformed_object(definition, TIME_TO_LIVE, "AttributeName");
}

static Json *
read_expiry(const Json *definition)
{
	Json *specification = json_get(definition, TIME_TO_LIVE);

	return json_get_bool(specification, "Enabled", false) ?
			   json_object_with(TIME_TO_LIVE, specification) :
			   json_new(JSON_OBJECT);
}

/*
 * Changing the attribute takes two calls, to disable and then to enable, as it
 * does for users.
 */
static void
apply_expiry(Table *table, const Json *wanted)
{
	const Json *present = json_get(table->definition, TIME_TO_LIVE);

	if (present == NULL)
		expiry_change(table, json_get(wanted, TIME_TO_LIVE));
	else if (expiry_status(table) != EXPIRY_DISABLING)
	{
		Json *disable = json_copy(present);

		json_set(disable, "Enabled", json_new_bool(false));
		expiry_change(table, disable);
	}
}

static const ReplicatedSetting replicated = {
	.name = "Expiry",
	.shape = shared_fields,
	.read = read_expiry,
	.apply = apply_expiry,
};

const TableOption ttl_option = {
	.is_wellformed = is_wellformed,
	.replicated = &replicated,
};
