/*
 * TagResource, UntagResource and ListTagsOfResource.
 *
 * A table's definition has its tags as an object, from key to value.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "api/feature.h"
#include "core/messages/tables.h"
#include "core/request/operation.h"
#include "core/request/table_name.h"
#include "core/store/table_open.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/wellformed.h"
#include "core/util/exception.h"

#define MAX_TAGS 50
#define MAX_TAG_BYTES 10240
#define TAG_KEY_MAX 128
#define TAG_VALUE_MAX 256
#define RESOURCE_ARN_MAX 1283

#define RESOURCE_ARN_FIELD \
	{ \
		"ResourceArn", FIELD_STRING, .required = true, .min = 1, \
									 .max = RESOURCE_ARN_MAX \
	}

static const Field tag_members[] = {
	{"Key", FIELD_STRING, .required = true, .min = 1, .max = TAG_KEY_MAX},
	{"Value", FIELD_STRING, .required = true, .max = TAG_VALUE_MAX},
	{0},
};

static const Field tag_element = {NULL, FIELD_STRUCT, .members = tag_members};

static const Field tag_shape[] = {
	RESOURCE_ARN_FIELD,
	{"Tags", FIELD_LIST, .required = true, .element = &tag_element},
	{0},
};

static const Field untag_shape[] = {
	RESOURCE_ARN_FIELD,
	{"TagKeys", FIELD_LIST, .required = true,
	 .element = ELEMENT(FIELD_STRING, .min = 1, .max = TAG_KEY_MAX)},
	{0},
};

static const Field list_shape[] = {
	RESOURCE_ARN_FIELD,
	{"NextToken", FIELD_STRING},
	{0},
};

/* Letters of any script are legal, so only ASCII characters are checked. */
static void
check_characters(const char *part, Str text)
{
	for (int i = 0; i < text.len; i++)
	{
		char c = text.data[i];

		if (!IS_HIGHBIT_SET(c) && !is_letter(c) && !is_digit(c) &&
			!strchr(" +-=._:/@", c))
			validation_error(MSG_TAG_CHARACTERS, part, part, STR_ARG(text));
	}
}

static void
check_key(Str key)
{
	check_characters("Key", key);
	if (str_starts_with(key, STR("aws:")))
		validation_error(MSG_TAG_KEY_RESERVED, STR_ARG(key));
}

static void
check_total_size(const Json *tags)
{
	int bytes = 0;

	for (int i = 0; i < tags->count; i++)
		bytes += tags->members[i].name.len + tags->members[i].value->text.len;
	if (bytes > MAX_TAG_BYTES)
		validation_error(MSG_TAGS_TOO_LARGE, bytes, MAX_TAG_BYTES);
}

static void
tags_edit(Json *definition, const Json *request)
{
	const Json *given = json_get(request, "Tags");
	Json *seen = json_new(JSON_OBJECT);

	for (int i = 0; given != NULL && i < given->count; i++)
	{
		char *key = json_get_cstring(given->elements[i], "Key");
		Json *value = json_get(given->elements[i], "Value");
		Json *tags = json_ensure(definition, "Tags", JSON_OBJECT);

		check_key(str_from_cstring(key));
		check_characters("Value", value->text);
		if (json_get(seen, key) != NULL)
			validation_error(MSG_DUPLICATE_TAG_KEY, key);
		json_put(seen, key, value);
		json_set(tags, key, value);
		if (tags->count > MAX_TAGS)
			validation_error(MSG_TOO_MANY_TAGS);
	}
	if (seen->count > 0)
		check_total_size(json_get(definition, "Tags"));
}

/* Returns the table's name from ResourceArn, which cannot be a bare name. */
static Str
resource_name(const Json *request)
{
	Str arn = json_get(request, "ResourceArn")->text;

	if (!name_is_arn(arn))
		validation_error(MSG_INVALID_RESOURCE_ARN, exception_excerpt(arn));
	return table_name_from_parameter(arn);
}

static Json *
tag_resource(const Json *request)
{
	Table *table = table_open_to_edit(resource_name(request));
	Json *definition = definition_copy(table);

	if (json_get(request, "Tags")->count == 0)
		validation_error(MSG_NO_TAGS);
	tags_edit(definition, request);
	(void) catalog_row_update(table, definition);
	return json_new(JSON_OBJECT);
}

static Json *
untag_resource(const Json *request)
{
	const Json *keys = json_get(request, "TagKeys");
	Table *table = table_open_to_edit(resource_name(request));
	Json *definition = definition_copy(table);
	Json *tags = json_ensure(definition, "Tags", JSON_OBJECT);

	if (keys->count == 0)
		validation_error(MSG_NO_TAG_KEYS);
	for (int i = 0; i < keys->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		check_key(keys->elements[i]->text);
		json_set(tags, str_to_cstring(keys->elements[i]->text), NULL);
	}
	(void) catalog_row_update(table, definition);
	return json_new(JSON_OBJECT);
}

static Json *
list_tags_of_resource(const Json *request)
{
	Str name = resource_name(request);
	Json *list = json_new(JSON_ARRAY);
	const Json *tags;

	if (json_get(request, "NextToken") != NULL)
		validation_error("Invalid NextToken: all tags come in the first page");

	/* DynamoDB gives this error for an ARN that is not the account's. */
	if (!table_exists(name))
		exception_raise(EXC_ACCESS_DENIED, MSG_TAGS_ACCESS_DENIED,
						STR_ARG(name));

	tags = json_get(definition_copy(table_open_to_describe(name)), "Tags");
	for (int i = 0; tags != NULL && i < tags->count; i++)
	{
		Json *tag = json_append(list, json_new(JSON_OBJECT));

		json_put(tag, "Key", json_new_string(tags->members[i].name));
		json_put(tag, "Value", tags->members[i].value);
	}
	return json_object_with("Tags", list);
}

const Operation op_tag_resource = {"TagResource", tag_shape, tag_resource};
const Operation op_untag_resource = {"UntagResource", untag_shape,
									 untag_resource};
const Operation op_list_tags_of_resource = {"ListTagsOfResource", list_shape,
											list_tags_of_resource,
											CONSISTENCY_EVENTUAL,
											.effort = EFFORT_BRIEF};

static void
edit(TableChange *change)
{
	tags_edit(change->definition, change->request);
}

static bool
is_wellformed(const Json *definition)
{
	return wellformed_map(definition, "Tags", JSON_STRING);
}

const TableOption tags_option = {
	.create_fields = MEMBERS({"Tags", FIELD_LIST, .element = &tag_element}),
	.edit = edit,
	.is_wellformed = is_wellformed,
};
