/* The rules of CreateTable and UpdateTable that shapes cannot express. */
#include "postgres.h"

#include "core/messages/tables.h"
#include "core/table/definition.h"
#include "core/table/index_definition.h"
#include "core/table/rules.h"
#include "core/util/exception.h"

#define MAX_PROJECTED_ATTRIBUTES 100

static bool
is_hash(const Json *key, int position)
{
	return json_member_is(key->elements[position], "KeyType", "HASH");
}

/* Checks a KeySchema with up to per_role HASH and per_role RANGE elements. */
static void
check_key(const Json *definition, const Json *table_or_index, int per_role)
{
	const Json *key = json_get(table_or_index, "KeySchema");
	int hashes = 0;

	while (hashes < Min(key->count, per_role) && is_hash(key, hashes))
		hashes++;
	if (hashes == 0)
		validation_error(MSG_FIRST_KEY_NOT_HASH);
	for (int i = hashes; i < key->count; i++)
	{
		if (is_hash(key, i) && per_role == 1)
			validation_error(MSG_SECOND_KEY_NOT_RANGE);
		if (is_hash(key, i) || i - hashes >= per_role)
			validation_error(MSG_KEY_SCHEMA_ROLES, per_role, per_role);
	}
	for (int i = 1; i < key->count; i++)
	{
		if (attribute_position(key, attribute_name(key->elements[i])) < i)
			validation_error(MSG_KEY_SCHEMA_REPEATS);
	}
	(void) definition_key_schema(definition, table_or_index);
}

static void
check_billing(const Json *definition)
{
	bool provisioned = json_get(definition, "ProvisionedThroughput") != NULL;

	if (definition_is_on_demand(definition) && provisioned)
		validation_error(MSG_UNITS_ON_DEMAND);
	if (!definition_is_on_demand(definition) && !provisioned)
		validation_error(MSG_UNITS_REQUIRED);
}

static Str
index_name(const Json *index)
{
	return json_get(index, "IndexName")->text;
}

static void
check_local_index(const Json *definition, const Json *index)
{
	const Json *table_key = json_get(definition, "KeySchema");
	const Json *key = json_get(index, "KeySchema");
	Str table_hash = attribute_name(table_key->elements[0]);

	if (table_key->count < 2)
		validation_error(MSG_LOCAL_INDEX_WITHOUT_TABLE_RANGE);
	check_key(definition, index, 1);
	if (key->count < 2)
		validation_error(MSG_LOCAL_INDEX_WITHOUT_RANGE,
						 STR_ARG(index_name(index)));
	if (attribute_position(key, table_hash) != 0)
		validation_error(MSG_LOCAL_INDEX_OTHER_HASH,
						 STR_ARG(index_name(index)),
						 STR_ARG(attribute_name(key->elements[0])),
						 STR_ARG(table_hash));
}

static void
check_global_index(const Json *definition, const Json *index)
{
	bool provisioned = json_get(index, "ProvisionedThroughput") != NULL;

	check_key(definition, index, KEY_MAX_ATTRIBUTES_PER_ROLE);
	if (definition_is_on_demand(definition) && provisioned)
		validation_error(MSG_INDEX_UNITS_ON_DEMAND,
						 STR_ARG(index_name(index)));
	if (!definition_is_on_demand(definition) && !provisioned)
		validation_error(MSG_INDEX_UNITS_REQUIRED, STR_ARG(index_name(index)));
}

/* Returns the number of NonKeyAttributes that the projection names. */
static int
check_projection(const Json *projection)
{
	const Json *type = json_get(projection, "ProjectionType");
	const Json *included = json_get(projection, "NonKeyAttributes");

	if (type == NULL)
		validation_error(MSG_NO_PROJECTION_TYPE);
	if (str_is(type->text, "INCLUDE") && included == NULL)
		validation_error(MSG_NON_KEY_ATTRIBUTES_MISSING);
	if (!str_is(type->text, "INCLUDE") && included != NULL)
		validation_error(MSG_NON_KEY_ATTRIBUTES_UNWANTED, STR_ARG(type->text));
	return included ? included->count : 0;
}

/* Checks the indexes of one kind, and returns them. */
static List *
check_list(const Json *definition, IndexKind kind)
{
	bool local = kind == INDEX_LOCAL;
	const char *member = local ? LOCAL_INDEXES : GLOBAL_INDEXES;
	const Json *list = json_get(definition, member);
	List *indexes = NIL;

	if (list == NULL)
		return NIL;
	if (list->count == 0)
		validation_error(MSG_EMPTY_INDEX_LIST, member);
	if (local && list->count > MAX_LOCAL_INDEXES)
		validation_error(MSG_TOO_MANY_LOCAL_INDEXES, MAX_LOCAL_INDEXES);
	if (!local && list->count > MAX_GLOBAL_INDEXES)
		validation_error(MSG_TOO_MANY_GLOBAL_INDEXES, MAX_GLOBAL_INDEXES);
	for (int i = 0; i < list->count; i++)
	{
		if (local)
			check_local_index(definition, list->elements[i]);
		else
			check_global_index(definition, list->elements[i]);
		indexes = lappend(indexes, list->elements[i]);
	}
	return indexes;
}

static void
check_indexes(const Json *definition)
{
	List *local = check_list(definition, INDEX_LOCAL);
	List *all = list_concat(local, check_list(definition, INDEX_GLOBAL));
	int projected = 0;

	for (int i = 0; i < list_length(all); i++)
	{
		const Json *index = list_nth(all, i);

		projected += check_projection(json_get(index, "Projection"));
		for (int j = 0; j < i; j++)
		{
			if (str_equal(index_name(index), index_name(list_nth(all, j))))
				validation_error(MSG_DUPLICATE_INDEX_NAME,
								 STR_ARG(index_name(index)));
		}
	}
	if (projected > MAX_PROJECTED_ATTRIBUTES)
		validation_error(MSG_TOO_MANY_PROJECTED, MAX_PROJECTED_ATTRIBUTES,
						 projected);
}

static bool
key_uses(const Json *table_or_index, Str name)
{
	return attribute_position(json_get(table_or_index, "KeySchema"), name) >=
		   0;
}

static bool
any_key_uses(const Json *indexes, Str name)
{
	for (int i = 0; indexes != NULL && i < indexes->count; i++)
	{
		if (key_uses(indexes->elements[i], name))
			return true;
	}
	return false;
}

Json *
rules_used_attributes(const Json *definition)
{
	const Json *types = json_get(definition, "AttributeDefinitions");
	Json *used = json_new(JSON_ARRAY);

	for (int i = 0; i < types->count; i++)
	{
		Str name = attribute_name(types->elements[i]);

		if ((key_uses(definition, name) ||
			 any_key_uses(json_get(definition, LOCAL_INDEXES), name) ||
			 any_key_uses(json_get(definition, GLOBAL_INDEXES), name)) &&
			attribute_position(used, name) < 0)
			json_append(used, types->elements[i]);
	}
	return used;
}

static void
check_all_attributes_used(const Json *definition)
{
	const Json *types = json_get(definition, "AttributeDefinitions");
	const Json *used = rules_used_attributes(definition);

	if (used->count == types->count)
		return;
	if (!json_get(definition, LOCAL_INDEXES) &&
		!json_get(definition, GLOBAL_INDEXES))
		validation_error(MSG_TOO_MANY_DEFINITIONS);
	validation_error(MSG_DEFINITIONS_NOT_USED, attribute_names(types),
					 attribute_names(used));
}

void
rules_check(const Json *definition)
{
	check_billing(definition);
	if (json_get(definition, "KeySchema")->count >
		json_get(definition, "AttributeDefinitions")->count)
		validation_error(MSG_TOO_FEW_DEFINITIONS);
	check_key(definition, definition, 1);
	check_indexes(definition);
	check_all_attributes_used(definition);
}
