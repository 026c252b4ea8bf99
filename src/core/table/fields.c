/* Parts of the shapes of CreateTable and UpdateTable. */
#include "postgres.h"

#include "core/item/key.h"
#include "core/table/fields.h"

#define KEY_NAME_MAX 255
#define MAX_NON_KEY_ATTRIBUTES 20

#define KEY_NAME_FIELD \
	{ \
		"AttributeName", FIELD_STRING, .required = true, .min = 1, \
									   .max = KEY_NAME_MAX \
	}

static const Field attribute_definition_members[] = {
	KEY_NAME_FIELD,
	{"AttributeType", FIELD_ENUM, .required = true,
	 .choices = CHOICES("B", "N", "S")},
	{0},
};

const Field attribute_definition = {NULL, FIELD_STRUCT,
									.members = attribute_definition_members};

static const Field key_schema_members[] = {
	KEY_NAME_FIELD,
	{"KeyType", FIELD_ENUM, .required = true,
	 .choices = CHOICES("HASH", "RANGE")},
	{0},
};

const Field key_schema_element = {NULL, FIELD_STRUCT,
								  .members = key_schema_members,
								  .java_class = "KeySchemaElement"};

/* dynamodb-admin sends these numbers as strings, straight from its form. */
static const Field provisioned_throughput[] = {
	{"WriteCapacityUnits", FIELD_INTEGER, .required = true, .min = 1,
	 .may_be_quoted = true},
	{"ReadCapacityUnits", FIELD_INTEGER, .required = true, .min = 1,
	 .may_be_quoted = true},
	{0},
};

/* throughput.c checks the range, in which -1 stands for no maximum. */
static const Field on_demand_throughput[] = {
	{"MaxReadRequestUnits", FIELD_INTEGER, .min = PG_INT64_MIN},
	{"MaxWriteRequestUnits", FIELD_INTEGER, .min = PG_INT64_MIN},
	{0},
};

static const Field warm_throughput[] = {
	{"ReadUnitsPerSecond", FIELD_INTEGER, .min = 1},
	{"WriteUnitsPerSecond", FIELD_INTEGER, .min = 1},
	{0},
};

const Field throughput_fields[] = {
	{"ProvisionedThroughput", FIELD_STRUCT, .members = provisioned_throughput},
	{"OnDemandThroughput", FIELD_STRUCT, .members = on_demand_throughput},
	{"WarmThroughput", FIELD_STRUCT, .members = warm_throughput},
	{0},
};

static const Field projection[] = {
	{"ProjectionType", FIELD_ENUM,
	 .choices = CHOICES("ALL", "INCLUDE", "KEYS_ONLY")},
	{"NonKeyAttributes", FIELD_LIST, .min = 1, .max = MAX_NON_KEY_ATTRIBUTES,
	 .element = ELEMENT(FIELD_STRING, .min = 1, .max = KEY_NAME_MAX)},
	{0},
};

const Field local_index_fields[] = {
	INDEX_NAME_FIELD,
	{"KeySchema", FIELD_LIST, .required = true, .min = 1, .max = 2,
	 .element = &key_schema_element},
	{"Projection", FIELD_STRUCT, .required = true, .members = projection},
	{0},
};

const Field global_index_fields[] = {
	INDEX_NAME_FIELD,
	{"KeySchema", FIELD_LIST, .required = true, .min = 1,
	 .max = KEY_MAX_ATTRIBUTES, .element = &key_schema_element},
	{"Projection", FIELD_STRUCT, .required = true, .members = projection},
	INCLUDE(throughput_fields),
	{0},
};
