/* The shared settings that this version knows. */
#include "postgres.h"

#include "core/table/definition.h"
#include "core/table/fields.h"
#include "core/table/index_definition.h"
#include "core/util/catch.h"
#include "features/region/sync_layout.h"
#include "features/region/sync_shapes.h"
#include "features/stream/option.h"

typedef struct Check
{
	const Field *shape;
	const Json *value;
} Check;

static const Field types[] = {
	{"AttributeDefinitions", FIELD_LIST, .element = &attribute_definition},
	{0},
};

static const Field base_shape[] = {
	INCLUDE(types),
	{"KeySchema", FIELD_LIST, .element = &key_schema_element},
	{LOCAL_INDEXES, FIELD_LIST,
	 .element = ELEMENT(FIELD_STRUCT, .members = local_index_fields)},
	{0},
};

static const Field table_shape[] = {
	INCLUDE(table_option_fields),
	{"ThroughputHistory", FIELD_ITEM},
	{ON_DEMAND_SINCE, FIELD_TIME},
	{TABLE_CLASS_SINCE, FIELD_TIME},
	{0},
};

static const Field index_shape[] = {
	INCLUDE(global_index_fields),
	INCLUDE(types),
	{"ThroughputHistory", FIELD_ITEM},
	{0},
};

static const Field encryption_shape[] = {
	{"SSESpecification", FIELD_STRUCT,
	 .members = MEMBERS({"Enabled", FIELD_BOOL})},
	{0},
};

static const Field expiry_shape[] = {
	{TIME_TO_LIVE, FIELD_STRUCT,
	 .members = MEMBERS({"Enabled", FIELD_BOOL},
						{"AttributeName", FIELD_STRING})},
	{0},
};

static const Field stream_shape[] = {STREAM_SPECIFICATION_FIELD, {0}};

static NORETURN void
refuse(const char *what)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a setting from another region needs a later version of "
				   "dynamo: %s",
				   what),
			errhint("Upgrade this region."));
}

static void
validate(void *context)
{
	const Check *check = context;

	shape_validate(check->shape, check->value);
}

static void
require_shape(const Field *shape, const Json *value)
{
	const ErrorData *error = catch_refusal(validate, &(Check){shape, value});

	if (error != NULL)
		refuse(error->message);
}

void
sync_check_base(const Json *base)
{
	require_shape(base_shape, base);
}

static void
check_table_part(const Json *part)
{
	require_shape(table_shape, part);
	if (!json_equal(part, sync_layout_table_part(part)))
		refuse("an option that this version keeps to each region");
}

void
sync_check_layout(const Json *layout)
{
	for (int i = 0; i < layout->count; i++)
	{
		const JsonMember *part = &layout->members[i];

		if (str_is(part->name, TABLE_PART))
			check_table_part(part->value);
		else if (str_starts_with(part->name, STR(INDEX_PART)))
			require_shape(index_shape, part->value);
		else
			refuse(str_to_cstring(part->name));
	}
}

void
sync_check_encryption(const Json *encryption)
{
	require_shape(encryption_shape, encryption);
}

void
sync_check_expiry(const Json *expiry)
{
	require_shape(expiry_shape, expiry);
}

void
sync_check_stream(const Json *stream)
{
	require_shape(stream_shape, stream);
}
