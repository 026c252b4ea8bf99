/* The table option TableClass, which is only stored and described. */
#include "postgres.h"

#include "api/feature.h"
#include "core/store/estimate.h"
#include "core/table/definition.h"

#define MEMBER "TableClass"
#define SUMMARY "TableClassSummary"

/* This member of the definition says when the class last changed. */
#define CHANGED_AT "LastUpdateToTableClassDateTime"

static const Field fields[] = {
	{MEMBER, FIELD_ENUM,
	 .choices = CHOICES("STANDARD", "STANDARD_INFREQUENT_ACCESS")},
	{0},
};

static const Field stored_fields[] = {
	INCLUDE(fields),
	{CHANGED_AT, FIELD_TIME},
	{0},
};

static void
edit(TableChange *change)
{
	if (definition_set_choice(change->definition, change->request, MEMBER) &&
		!change->is_creation)
		json_set(change->definition, CHANGED_AT, definition_now());
}

/* As in DynamoDB, a table that has only had the default has no summary. */
static void
describe(Json *description, const Table *table, const TableEstimate *estimate)
{
	Json *class = json_get(table->definition, MEMBER);

	if (class != NULL)
		json_set(json_put(description, SUMMARY,
						  json_object_with(MEMBER, class)),
				 "LastUpdateDateTime",
				 json_get(table->definition, CHANGED_AT));
}

static void
copy(Json *request, const Json *description, bool from_backup)
{
	Json *class = json_get(json_get(description, SUMMARY), MEMBER);

	if (class != NULL)
		json_set(request, MEMBER, class);
}

const TableOption table_class_option = {
	.create_fields = fields,
	.update_fields = fields,
	.edit = edit,
	.describe = describe,
	.copy = copy,
	.layout_fields = stored_fields,
};
