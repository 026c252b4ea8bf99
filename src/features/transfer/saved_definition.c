/* Makes a CreateTable request from a saved description of a table. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/feature.h"
#include "core/table/definition.h"
#include "core/table/index_definition.h"
#include "core/util/exception.h"
#include "features/transfer/saved_definition.h"

/*
 * Saved JSON may be of any shape, so a non-array counts as empty.  CreateTable
 * checks the request that we build.
 */
static int
length_of(const Json *array)
{
	return array != NULL && array->kind == JSON_ARRAY ? array->count : 0;
}

static Json *keep_value(const Field *field, Json *value);

static void
keep_members(const Field *fields, const Json *object, Json *kept)
{
	for (const Field *field = fields; field->type != FIELD_END; field++)
	{
		Json *value;

		if (field->type == FIELD_INCLUDE)
			keep_members(field->members, object, kept);
		else if ((value = json_get(object, field->name)) != NULL)
			json_set(kept, field->name, keep_value(field, value));
	}
}

/*
 * Returns the value without the members that the field does not list.  A
 * description also has states, sizes and dates, which no request takes.
 */
static Json *
keep_value(const Field *field, Json *value)
{
	Json *kept;

	check_stack_depth();
	if (field->type == FIELD_STRUCT && value->kind == JSON_OBJECT)
	{
		kept = json_new(JSON_OBJECT);
		keep_members(field->members, value, kept);
		return kept;
	}
	if (field->type != FIELD_LIST || value->kind != JSON_ARRAY)
		return value;

	kept = json_new(JSON_ARRAY);
	for (int i = 0; i < value->count; i++)
		json_append(kept, keep_value(field->element, value->elements[i]));
	return kept->count > 0 ? kept : NULL;
}

/*
 * Removes the rates that were never set.  DynamoDB describes those as 0 or -1,
 * and always reports a WarmThroughput.
 */
static void
drop_unset_rates(Json *table_or_index, bool is_on_demand)
{
	Json *limits = json_get(table_or_index, "OnDemandThroughput");

	if (table_or_index->kind != JSON_OBJECT)
		return;
	json_set(table_or_index, "WarmThroughput", NULL);
	if (is_on_demand)
		json_set(table_or_index, "ProvisionedThroughput", NULL);
	if (limits == NULL || limits->kind != JSON_OBJECT)
		return;

	for (int i = limits->count - 1; i >= 0; i--)
	{
		const JsonMember *limit = &limits->members[i];

		if (limit->value->kind == JSON_NUMBER &&
			str_is(limit->value->text, "-1"))
			json_set(limits, str_to_cstring(limit->name), NULL);
	}
	if (limits->count == 0 || !is_on_demand)
		json_set(table_or_index, "OnDemandThroughput", NULL);
}

static void
settle_billing(Json *table)
{
	const Json *summary = json_get(table, "BillingModeSummary");
	const Json *indexes = json_get(table, GLOBAL_INDEXES);
	const Json *reads = json_get(json_get(table, "ProvisionedThroughput"),
								 "ReadCapacityUnits");
	bool is_on_demand =
		json_member_is(summary, "BillingMode", "PAY_PER_REQUEST") ||
		reads == NULL ||
		(reads->kind == JSON_NUMBER && str_is(reads->text, "0"));

	json_set(table, "BillingMode",
			 json_new_cstring(is_on_demand ? "PAY_PER_REQUEST" :
											 "PROVISIONED"));
	drop_unset_rates(table, is_on_demand);
	for (int i = 0; i < length_of(indexes); i++)
		drop_unset_rates(indexes->elements[i], is_on_demand);
}

static bool
lists_attribute(const Json *list, const char *name)
{
	for (int i = 0; i < length_of(list); i++)
	{
		if (json_member_is(list->elements[i], "AttributeName", name))
			return true;
	}
	return false;
}

static bool
an_index_lists(const Json *indexes, const char *schema, const char *name)
{
	for (int i = 0; i < length_of(indexes); i++)
	{
		if (lists_attribute(json_get(indexes->elements[i], schema), name))
			return true;
	}
	return false;
}

static bool
is_key_attribute(const Json *table, const char *name)
{
	return lists_attribute(json_get(table, "KeySchema"), name) ||
		   an_index_lists(json_get(table, LOCAL_INDEXES), "KeySchema", name) ||
		   an_index_lists(json_get(table, GLOBAL_INDEXES), "KeySchema", name);
}

/*
 * We leave vector indexes out, so their attributes must go too: CreateTable
 * refuses an unused one.
 */
static void
drop_vector_attributes(const Json *table)
{
	Json *types = json_get(table, "AttributeDefinitions");
	int kept = 0;

	if (json_get(table, "VectorIndexes") == NULL || length_of(types) == 0)
		return;
	for (int i = 0; i < types->count; i++)
	{
		const Json *name = json_get(types->elements[i], "AttributeName");

		if (name == NULL || name->kind != JSON_STRING ||
			is_key_attribute(table, str_to_cstring(name->text)))
			types->elements[kept++] = types->elements[i];
	}
	types->count = kept;
}

static void
note_if_left_out(Json *names, const char *member, const Json *description,
				 const Json *request)
{
	if (member != NULL && json_get(description, member) != NULL &&
		json_get(request, member) == NULL)
		json_append(names, json_new_cstring(member));
}

Json *
saved_definition_left_out(const Json *description, const Json *request)
{
	Json *names = json_new(JSON_ARRAY);

	for (const TableOption *const *option = table_options(); *option; option++)
		note_if_left_out(names, (*option)->described_as, description, request);
	note_if_left_out(names, "VectorIndexes", description, request);
	return names;
}

static void
report_left_out(const Json *description, const Json *request)
{
	const Json *names = saved_definition_left_out(description, request);

	for (int i = 0; i < names->count; i++)
		ereport(NOTICE, errmsg("%.*s is not carried over to the new table",
							   STR_ARG(names->elements[i]->text)));
}

static Json *
from_description(Json *table)
{
	Json *request = json_new(JSON_OBJECT);

	settle_billing(table);
	drop_vector_attributes(table);
	keep_members(op_create_table.shape, table, request);
	table_options_copy(request, table, false);
	report_left_out(table, request);
	return request;
}

static void
add_model_key(Json *owner, Json *types, const char *role, const char *key_type)
{
	Json *key = json_get(json_get(owner, "KeyAttributes"), role);
	Json *name = json_get(key, "AttributeName");
	Json *element;

	if (name == NULL || name->kind != JSON_STRING)
		return;
	element = json_append(json_get(owner, "KeySchema"), json_new(JSON_OBJECT));
	json_put(element, "AttributeName", name);
	json_put(element, "KeyType", json_new_cstring(key_type));
	if (attribute_position(types, name->text) < 0)
		json_append(types, key);
}

static void
convert_model_keys(Json *owner, Json *types)
{
	if (owner->kind != JSON_OBJECT)
		return;
	json_set(owner, "KeySchema", json_new(JSON_ARRAY));
	add_model_key(owner, types, "PartitionKey", "HASH");
	add_model_key(owner, types, "SortKey", "RANGE");
}

static Json *
choose_model_table(const Json *tables, const char *name)
{
	for (int i = 0; i < length_of(tables); i++)
	{
		Json *table = tables->elements[i];

		if (table->kind == JSON_OBJECT &&
			(tables->count == 1 ||
			 (name != NULL && json_member_is(table, "TableName", name))))
			return table;
	}
	validation_error("The model has %d tables: table_name must name one",
					 length_of(tables));
}

/*
 * Turns a Workbench model into a table description.  A model's capacities are
 * only Workbench's defaults, so the table is on demand.
 */
static Json *
describe_model(const Json *tables, const char *name)
{
	Json *table = choose_model_table(tables, name);
	const Json *indexes = json_get(table, GLOBAL_INDEXES);
	Json *types = json_new(JSON_ARRAY);

	convert_model_keys(table, types);
	for (int i = 0; i < length_of(indexes); i++)
		convert_model_keys(indexes->elements[i], types);
	json_set(table, "AttributeDefinitions", types);
	return table;
}

Json *
saved_definition_request(Json *saved, const char *name)
{
	Json *request;

	if (json_get(saved, "DataModel"))
		saved = describe_model(json_get(saved, "DataModel"), name);
	else if (json_get(saved, "Table"))
		saved = json_get(saved, "Table");
	else if (json_get(saved, "TableDescription"))
		saved = json_get(saved, "TableDescription");
	if (json_get(saved, "KeySchema") == NULL)
		validation_error(
			"The description has no KeySchema: it must be the "
			"output of DescribeTable, or a NoSQL Workbench model");

	request = from_description(saved);
	if (name != NULL)
		json_set(request, "TableName", json_new_cstring(name));
	return request;
}
