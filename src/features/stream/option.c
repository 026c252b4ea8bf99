/* StreamSpecification, in CreateTable, UpdateTable and descriptions. */
#include "postgres.h"

#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/util/exception.h"
#include "features/stream/control.h"
#include "features/stream/option.h"
#include "features/stream/slot.h"

#define MEMBER "StreamSpecification"

const Field stream_specification_members[] = {
	{"StreamEnabled", FIELD_BOOL, .required = true},
	{"StreamViewType", FIELD_ENUM,
	 .choices = CHOICES("OLD_IMAGE", "KEYS_ONLY", "NEW_AND_OLD_IMAGES",
						"NEW_IMAGE")},
	{0},
};

static bool
enables(const Json *request)
{
	return json_get_bool(json_get(request, MEMBER), "StreamEnabled", false);
}

void
stream_specification_prepare(const Json *request)
{
	bool has_view = json_get(json_get(request, MEMBER), "StreamViewType");

	if (enables(request) && !has_view)
		invalid_parameter("If stream is being enabled, then stream view type "
						  "is required");
	if (!enables(request) && has_view)
		invalid_parameter("If stream is being disabled, then no stream view "
						  "type may be specified");
	if (enables(request))
		slot_require();
}

Table *
stream_specification_apply(Table *table, const Json *request, bool is_new)
{
	bool enable = enables(request);
	Json *definition;

	if (json_get(request, MEMBER) == NULL || (is_new && !enable))
		return table;
	if (enable && table->streamed)
		validation_error("Table already has an enabled stream: TableName: %s",
						 table->name);
	if (!enable && !table->streamed)
		validation_error("Table has no stream to disable: TableName: %s",
						 table->name);

	definition = definition_copy(table);
	json_set(definition, MEMBER, enable ? json_get(request, MEMBER) : NULL);
	table = catalog_row_update(table, definition);
	if (enable)
		control_open(table);
	else
		control_close(table);
	return table;
}

void
stream_specification_describe(Json *description, const Table *table)
{
	const Stream *stream = stream_latest_of(table->relid);

	json_set(description, MEMBER, json_get(table->definition, MEMBER));
	if (stream == NULL)
		return;
	json_put(description, "LatestStreamLabel",
			 json_new_cstring(stream_label(stream)));
	json_put(description, "LatestStreamArn",
			 json_new_cstring(stream_arn(stream)));
}
