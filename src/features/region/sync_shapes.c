/* The shared settings that this version knows. */
#include "postgres.h"

#include "core/table/fields.h"
#include "core/table/index_definition.h"
#include "core/table/option.h"
#include "core/util/catch.h"
#include "features/region/sync_layout.h"
#include "features/region/sync_shapes.h"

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

static const Field index_shape[] = {
	INCLUDE(global_index_fields),
	INCLUDE(types),
	{"ThroughputHistory", FIELD_OBJECT},
	{0},
};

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

void
sync_check_shape(const Field *shape, const Json *value)
{
	const ErrorData *error = catch_refusal(validate, &(Check){shape, value});

	if (error != NULL)
		refuse(error->message);
}

void
sync_check_base(const Json *base)
{
	sync_check_shape(base_shape, base);
}

void
sync_check_layout(const Json *layout)
{
	for (int i = 0; i < layout->count; i++)
	{
		const JsonMember *part = &layout->members[i];

		if (str_is(part->name, TABLE_PART))
			sync_check_shape(table_option_layout_fields, part->value);
		else if (str_starts_with(part->name, STR(INDEX_PART)))
			sync_check_shape(index_shape, part->value);
		else
			refuse(str_to_cstring(part->name));
	}
}
