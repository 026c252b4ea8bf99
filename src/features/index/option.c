/*
 * The part of CreateTable, UpdateTable and DescribeTable that deals with
 * secondary indexes.
 */
#include "postgres.h"

#include "core/messages/tables.h"
#include "core/request/table_name.h"
#include "core/store/estimate.h"
#include "core/table/definition.h"
#include "core/table/fields.h"
#include "core/table/rules.h"
#include "core/table/throughput.h"
#include "core/util/exception.h"
#include "features/index/backfill.h"
#include "features/index/feature.h"
#include "features/index/relation.h"

#define INDEX_UPDATES "GlobalSecondaryIndexUpdates"

/* DynamoDB lists the faults of global indexes before those of local ones. */
static const Field create_fields[] = {
	{GLOBAL_INDEXES, FIELD_LIST,
	 .element = ELEMENT(FIELD_STRUCT, .members = global_index_fields)},
	{LOCAL_INDEXES, FIELD_LIST,
	 .element = ELEMENT(FIELD_STRUCT, .members = local_index_fields)},
	{0},
};

static const Field actions[] = {
	{"Create", FIELD_STRUCT, .members = global_index_fields},
	{"Delete", FIELD_STRUCT, .members = MEMBERS(INDEX_NAME_FIELD)},
	{"Update", FIELD_STRUCT,
	 .members = MEMBERS(INDEX_NAME_FIELD, INCLUDE(throughput_fields))},
	{0},
};

static const Field update_fields[] = {
	{INDEX_UPDATES, FIELD_LIST,
	 .element = ELEMENT(FIELD_STRUCT, .members = actions)},
	{0},
};

static bool
asks_for_change(const Json *request)
{
	const Json *updates = json_get(request, INDEX_UPDATES);

	return updates != NULL && updates->count > 0;
}

/*
 * Checks the request, and chooses the table lock.  Every writer must know of a
 * new index before its backfill starts, and nobody may be reading an index
 * that is being deleted.
 */
static void
prepare(TableChange *change)
{
	const Json *updates = json_get(change->request, INDEX_UPDATES);
	int creations = 0;
	int deletions = 0;

	for (int i = 0; updates != NULL && i < updates->count; i++)
	{
		bool create = json_get(updates->elements[i], "Create") != NULL;
		bool delete = json_get(updates->elements[i], "Delete") != NULL;
		const Json *update = json_get(updates->elements[i], "Update");

		if (create + delete + (update != NULL) != 1)
			validation_error(MSG_INDEX_ACTION_REQUIRED);
		if (update != NULL && !throughput_is_given(update))
			validation_error(MSG_INDEX_THROUGHPUT_REQUIRED);
		creations += create;
		deletions += delete;
	}
	if (creations + deletions > 1)
		exception_raise(EXC_LIMIT_EXCEEDED, MSG_ONE_ONLINE_INDEX);
	if (deletions > 0)
		change->lock = AccessExclusiveLock;
	else if (creations > 0)
		change->lock = Max(change->lock, ShareRowExclusiveLock);
}

/*
 * A request need not list the attributes that the table has.  As in DynamoDB,
 * one that it lists with another type keeps the stored type.
 */
static void
merge_attributes(Json *types, const Json *given)
{
	for (int i = 0; i < given->count; i++)
	{
		if (attribute_position(types, attribute_name(given->elements[i])) < 0)
			json_append(types, given->elements[i]);
	}
}

/*
 * Checks the request's definitions of a new index's key against the merged
 * ones.  The request must define the whole key, even attributes that the table
 * has.  If the stored type won here, the index would not be the one asked for.
 */
static void
check_key_types(const Json *types, const Json *given, const Json *key)
{
	attributes_require(given, key);
	for (int i = 0; i < given->count; i++)
	{
		Str name = attribute_name(given->elements[i]);
		const Json *stored = types->elements[attribute_position(types, name)];

		if (attribute_position(key, name) >= 0 &&
			!str_equal(json_get(given->elements[i], "AttributeType")->text,
					   json_get(stored, "AttributeType")->text))
			validation_error(
				BAD_PARAMETER
				"Cannot change the type of the key attribute %.*s",
				STR_ARG(name));
	}
}

static void
add_index(Json *definition, const Json *create, const Json *given_types)
{
	Json *index = json_copy(create);

	if (index_find_definition(definition, GLOBAL_INDEXES,
							  json_get(index, "IndexName")->text))
		validation_error(MSG_INDEX_EXISTS);
	check_key_types(json_get(definition, "AttributeDefinitions"), given_types,
					json_get(index, "KeySchema"));
	throughput_start(index, definition_is_on_demand(definition));
	json_put(index, "Backfilling", json_new_bool(true));
	json_append(json_ensure(definition, GLOBAL_INDEXES, JSON_ARRAY), index);
}

static Json *
existing_index(const Json *definition, Str name)
{
	Json *index = index_find_definition(definition, GLOBAL_INDEXES, name);

	if (index == NULL)
		index_not_found(name);
	return index;
}

static void
remove_index(Json *definition, const Json *removed)
{
	const Json *indexes = json_get(definition, GLOBAL_INDEXES);

	json_set(definition, GLOBAL_INDEXES, NULL);
	for (int i = 0; i < indexes->count; i++)
	{
		if (indexes->elements[i] != removed)
			json_append(json_ensure(definition, GLOBAL_INDEXES, JSON_ARRAY),
						indexes->elements[i]);
	}
}

/*
 * The object "done" has a member for each index that an earlier update in the
 * request named.
 */
static void
edit_index(Json *definition, const Json *update, const Json *given_types,
		   Json *done)
{
	Json *create = json_get(update, "Create");
	Json *delete = json_get(update, "Delete");
	Json *action = create ? create : json_get(update, "Update");
	Str name = json_get(delete ? delete : action, "IndexName")->text;

	if (json_get(done, str_to_cstring(name)) != NULL)
		validation_error(MSG_ONE_UPDATE_PER_INDEX, STR_ARG(name));
	json_put_str(done, name, json_new_bool(true));

	if (create != NULL)
		add_index(definition, create, given_types);
	else if (delete != NULL)
		remove_index(definition, existing_index(definition, name));
	else
		throughput_change(existing_index(definition, name), action,
						  definition_is_on_demand(definition));
}

static void
change_indexes(Json *definition, const Json *request)
{
	const Json *indexes = json_get(definition, GLOBAL_INDEXES);
	const Json *updates = json_get(request, INDEX_UPDATES);
	const Json *given_types = json_get(request, "AttributeDefinitions");
	Json *done = json_new(JSON_OBJECT);

	if (given_types == NULL)
		given_types = json_new(JSON_ARRAY);
	for (int i = 0; indexes != NULL && i < indexes->count; i++)
		throughput_change(indexes->elements[i], NULL,
						  definition_is_on_demand(definition));
	merge_attributes(json_get(definition, "AttributeDefinitions"),
					 given_types);
	for (int i = 0; updates != NULL && i < updates->count; i++)
		edit_index(definition, updates->elements[i], given_types, done);
	json_set(definition, "AttributeDefinitions",
			 rules_used_attributes(definition));
}

static void
start_indexes(Json *definition, const Json *request)
{
	const Json *indexes;

	shape_copy(create_fields, definition, json_copy(request));
	indexes = json_get(definition, GLOBAL_INDEXES);
	for (int i = 0; indexes != NULL && i < indexes->count; i++)
		throughput_start(indexes->elements[i],
						 definition_is_on_demand(definition));
}

/*
 * The billing option runs before this one, so the definition already has its
 * new billing mode.
 */
static void
edit(TableChange *change)
{
	if (change->is_creation)
		start_indexes(change->definition, change->request);
	else
		change_indexes(change->definition, change->request);
}

static void
match_relations(const Table *before, Table *after)
{
	const ListCell *cell;

	foreach(cell, before->queued_indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (index_find_queued(after, index->id) == NULL)
			index_relation_drop(index);
	}
	foreach(cell, after->queued_indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (index_find_queued(before, index->id) != NULL)
			continue;
		index_relation_create(after, index, after->distributed);
		backfill_start(index);
	}
}

static void
apply(TableChange *change)
{
	const ListCell *cell;

	if (!change->is_creation)
	{
		match_relations(change->before, change->after);
		return;
	}
	foreach(cell, change->after->queued_indexes)
		index_relation_create(change->after, lfirst(cell),
							  change->will_be_distributed);
}

static Json *
index_description(const Table *table, const SecondaryIndex *index,
				  const Estimate *estimate)
{
	static const char *const as_defined[] = {"IndexName", "KeySchema",
											 "Projection", "Backfilling"};
	Json *description = json_new(JSON_OBJECT);

	json_set_from(description, index->definition, as_defined,
				  lengthof(as_defined));
	json_put(description, "IndexArn",
			 json_new_cstring(psprintf("%s/index/%s", table_arn(table->name),
									   index->name)));
	estimate_describe(description, "IndexSizeBytes", estimate);
	if (index->kind == INDEX_LOCAL)
		return description;

	json_put(description, "IndexStatus",
			 json_new_cstring(index->backfilling ? "CREATING" : "ACTIVE"));
	throughput_describe(description, index->definition);
	return description;
}

static void
describe(Json *description, const Table *table, const TableEstimate *estimate)
{
	const ListCell *cell;

	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		json_append(json_ensure(description, index_list_name(index),
								JSON_ARRAY),
					index_description(table, index,
									  estimate->unknown ?
										  NULL :
										  &estimate->indexes[index->number]));
	}
}

const TableOption index_option = {
	.create_fields = create_fields,
	.update_fields = update_fields,
	.asks_for_change = asks_for_change,
	.prepare = prepare,
	.edit = edit,
	.apply = apply,
	.describe = describe,
};
