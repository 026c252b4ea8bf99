/*
 * Checks a definition that comes from a dump.
 *
 * The code that reads a definition takes its form for granted.  DynamoDB's
 * rules are not applied again, since the table has already been made.
 */
#include "postgres.h"

#include "core/request/table_name.h"
#include "core/table/index_definition.h"
#include "core/table/option.h"
#include "core/table/wellformed.h"

typedef bool (*ElementCheck)(const Json *element);

static bool
has(const Json *object, const char *name, JsonKind kind)
{
	const Json *member = object->kind == JSON_OBJECT ? json_get(object, name) :
													   NULL;

	return member != NULL && member->kind == kind;
}

static bool
has_id(const Json *object, const char *name)
{
	int64 id;

	return has(object, name, JSON_NUMBER) &&
		   json_to_integer(json_get(object, name), &id) && id > 0;
}

/* The list may be absent if min is 0. */
static bool
has_list(const Json *object, const char *name, int min, int max,
		 ElementCheck check)
{
	const Json *list = json_get(object, name);

	if (list == NULL)
		return min == 0;
	if (list->kind != JSON_ARRAY || list->count < min || list->count > max)
		return false;
	for (int i = 0; i < list->count; i++)
	{
		if (!check(list->elements[i]))
			return false;
	}
	return true;
}

bool
wellformed_map(const Json *object, const char *name, JsonKind of)
{
	const Json *map = json_get(object, name);

	if (map == NULL || map->kind != JSON_OBJECT)
		return map == NULL;
	for (int i = 0; i < map->count; i++)
	{
		if (map->members[i].value->kind != of)
			return false;
	}
	return true;
}

bool
wellformed_object(const Json *object, const char *name, const char *string)
{
	const Json *member = json_get(object, name);

	return member == NULL || has(member, string, JSON_STRING);
}

static bool
is_string(const Json *json)
{
	return json->kind == JSON_STRING;
}

static bool
is_attribute(const Json *json)
{
	return has(json, "AttributeName", JSON_STRING) &&
		   has(json, "AttributeType", JSON_STRING) &&
		   (json_member_is(json, "AttributeType", "S") ||
			json_member_is(json, "AttributeType", "N") ||
			json_member_is(json, "AttributeType", "B"));
}

static bool
is_key_element(const Json *json)
{
	return has(json, "AttributeName", JSON_STRING) &&
		   has(json, "KeyType", JSON_STRING);
}

static bool
is_index(const Json *json)
{
	const Json *projection;

	if (!has(json, "IndexName", JSON_STRING) ||
		!has(json, "Projection", JSON_OBJECT))
		return false;
	projection = json_get(json, "Projection");
	return has_id(json, "Id") &&
		   has_list(json, "KeySchema", 1, KEY_MAX_ATTRIBUTES,
					is_key_element) &&
		   has(projection, "ProjectionType", JSON_STRING) &&
		   has_list(projection, "NonKeyAttributes", 0, PG_INT32_MAX,
					is_string);
}

static bool
is_local_index(const Json *json)
{
	return is_index(json) && json_get(json, "KeySchema")->count == 2;
}

static bool
options_are_wellformed(const Json *definition)
{
	for (const TableOption *const *option = table_options(); *option; option++)
	{
		if ((*option)->is_wellformed && !(*option)->is_wellformed(definition))
			return false;
	}
	return true;
}

static bool
is_definition(const Json *json)
{
	return has(json, "TableId", JSON_STRING) &&
		   has(json, "CreationDateTime", JSON_NUMBER) &&
		   has_list(json, "AttributeDefinitions", 1, PG_INT32_MAX,
					is_attribute) &&
		   has_list(json, "KeySchema", 1, 2, is_key_element) &&
		   has_list(json, GLOBAL_INDEXES, 0, MAX_GLOBAL_INDEXES, is_index) &&
		   has_list(json, LOCAL_INDEXES, 0, MAX_LOCAL_INDEXES,
					is_local_index) &&
		   (json_get(json, LOCAL_INDEXES) == NULL ?
				json_get(json, "CollectionsId") == NULL :
				has_id(json, "CollectionsId") &&
					json_get(json, "KeySchema")->count == 2) &&
		   wellformed_map(json, INDEX_NAME_IDS, JSON_NUMBER) &&
		   options_are_wellformed(json);
}

void
wellformed_require(const char *name, const Json *definition)
{
	Str text = str_from_cstring(name);

	if (!name_is_legal(text) || !is_definition(definition))
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("the definition of DynamoDB table \"%s\" is malformed",
					   name));
}
