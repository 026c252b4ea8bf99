/* The table option StreamSpecification. */
#include "postgres.h"

#include "core/messages/streams.h"
#include "core/store/estimate.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/wellformed.h"
#include "core/util/exception.h"
#include "features/stream/control.h"
#include "features/stream/feature.h"
#include "features/stream/slot.h"

#define MEMBER "StreamSpecification"

static const Field members[] = {
	{"StreamEnabled", FIELD_BOOL, .required = true},
	{"StreamViewType", FIELD_ENUM,
	 .choices = CHOICES("OLD_IMAGE", "KEYS_ONLY", "NEW_AND_OLD_IMAGES",
						"NEW_IMAGE")},
	{0},
};

static const Field fields[] = {{MEMBER, FIELD_STRUCT, .members = members},
							   {0}};

static bool
enables(const Json *request)
{
	return json_get_bool(json_get(request, MEMBER), "StreamEnabled", false);
}

static void
check_view_type(const Json *request, bool is_creation)
{
	bool has_view = json_get(json_get(request, MEMBER), "StreamViewType");

	if (enables(request) == has_view)
		return;
	if (!has_view)
		validation_error(MSG_VIEW_TYPE_REQUIRED);
	if (is_creation)
		validation_error(MSG_VIEW_TYPE_WITHOUT_STREAM);
	validation_error(MSG_VIEW_TYPE_WHEN_DISABLING);
}

/* The slot must be made before the transaction writes or locks a table. */
static void
prepare_slot(const Json *request, bool is_creation)
{
	check_view_type(request, is_creation);
	if (enables(request))
		slot_require();
}

/* The caller holds AccessExclusiveLock.  Returns the changed table. */
static Table *
set_stream(Table *table, const Json *request)
{
	bool enable = enables(request);
	Json *definition;

	if (enable && table->streamed)
		validation_error(MSG_STREAM_ALREADY_ENABLED, table->name);
	if (!enable && !table->streamed)
		validation_error(MSG_NO_STREAM_TO_DISABLE, table->name);

	control_await_writers(table);
	definition = definition_copy(table);
	json_set(definition, MEMBER, enable ? json_get(request, MEMBER) : NULL);
	table = catalog_row_update(table, definition);
	if (enable)
		control_open(table);
	else
		control_close(table);
	return table;
}

static void
prepare(TableChange *change)
{
	if (json_get(change->request, MEMBER) != NULL)
		change->lock = AccessExclusiveLock;
	prepare_slot(change->request, change->is_creation);
}

static void
apply(TableChange *change)
{
	if (change->is_creation ? enables(change->request) :
							  json_get(change->request, MEMBER) != NULL)
		change->after = set_stream(change->after, change->request);
}

static void
describe(Json *description, const Table *table, const TableEstimate *estimate)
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

static bool
is_wellformed(const Json *definition)
{
	return wellformed_object(definition, MEMBER, "StreamViewType");
}

static Json *
read_shared(const Json *definition)
{
	Json *shared = json_new(JSON_OBJECT);

	shape_copy(fields, shared, definition);
	return shared;
}

static LOCKMODE
prepare_shared(const Table *table, const Json *wanted)
{
	prepare_slot(wanted, false);
	return AccessExclusiveLock;
}

/*
 * Changing the view type takes two calls, to disable and then to enable, as it
 * does for users.
 */
static void
apply_shared(Table *table, const Json *wanted)
{
	Json *disable = json_object_with(MEMBER,
									 json_object_with("StreamEnabled",
													  json_new_bool(false)));

	(void) set_stream(table, table->streamed ? disable : wanted);
}

static const ReplicatedSetting replicated = {
	.name = "Stream",
	.shape = fields,
	.read = read_shared,
	.prepare = prepare_shared,
	.apply = apply_shared,
};

const TableOption stream_option = {
	.create_fields = fields,
	.update_fields = fields,
	.prepare = prepare,
	.apply = apply,
	.describe = describe,
	.described_as = MEMBER,
	.is_wellformed = is_wellformed,
	.replicated = &replicated,
};
