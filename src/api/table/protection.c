/*
 * The table option DeletionProtectionEnabled.
 *
 * The event trigger that forgets dropped tables enforces it, so that it holds
 * for DROP TABLE too.
 */
#include "postgres.h"

#include "api/feature.h"
#include "core/store/estimate.h"

#define MEMBER "DeletionProtectionEnabled"

static const Field fields[] = {{MEMBER, FIELD_BOOL}, {0}};

static void
edit(TableChange *change)
{
	if (json_get(change->request, MEMBER) != NULL)
		shape_copy(fields, change->definition, change->request);
}

static void
describe(Json *description, const Table *table, const TableEstimate *estimate)
{
	json_put(description, MEMBER,
			 json_new_bool(json_get_bool(table->definition, MEMBER, false)));
}

const TableOption protection_option = {
	.create_fields = fields,
	.update_fields = fields,
	.edit = edit,
	.describe = describe,
};
