/* The shared settings that depend on each other. */
#include "postgres.h"

#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/index_definition.h"
#include "core/table/option.h"
#include "core/table/rules.h"
#include "core/table/throughput.h"
#include "features/region/sync_layout.h"

#define TYPES "AttributeDefinitions"
#define PROVISIONED "ProvisionedThroughput"

static Json *
without_local_state(const Json *index)
{
	Json *shared = json_copy(index);

	json_set(shared, "Id", NULL);
	json_set(shared, "Backfilling", NULL);
	return shared;
}

static Json *
index_part(const Json *definition, const Json *index)
{
	const Json *key = json_get(index, "KeySchema");
	const Json *all = json_get(definition, TYPES);
	Json *part = without_local_state(index);
	Json *types = json_put(part, TYPES, json_new(JSON_ARRAY));

	/*
	 * List the types in the key's order, since each region's
	 * AttributeDefinitions has an order of its own.
	 */
	for (int i = 0; i < key->count; i++)
	{
		Str name = attribute_name(key->elements[i]);

		json_append(types, all->elements[attribute_position(all, name)]);
	}
	return part;
}

static Json *
table_part(const Json *definition)
{
	Json *part = json_new(JSON_OBJECT);

	shape_copy(table_option_layout_fields, part, definition);
	return part;
}

Json *
sync_layout_read(const Json *definition)
{
	const Json *indexes = json_get(definition, GLOBAL_INDEXES);
	Json *layout = json_object_with(TABLE_PART, table_part(definition));

	for (int i = 0; indexes != NULL && i < indexes->count; i++)
		json_put(layout,
				 psprintf(INDEX_PART "%s",
						  json_get_cstring(indexes->elements[i], "IndexName")),
				 index_part(definition, indexes->elements[i]));
	return layout;
}

static List *
index_parts(const Json *layout)
{
	List *parts = NIL;

	for (int i = 0; i < layout->count; i++)
	{
		if (str_starts_with(layout->members[i].name, STR(INDEX_PART)))
			parts = lappend(parts, layout->members[i].value);
	}
	return parts;
}

/* An index that was made for on-demand billing gets the table's throughput. */
void
sync_layout_reconcile(Json *layout)
{
	const Json *table = json_get(layout, TABLE_PART);
	bool on_demand = definition_is_on_demand(table);
	Json *request = json_new(JSON_OBJECT);
	List *parts = index_parts(layout);
	ListCell *cell;

	json_set(request, PROVISIONED, json_get(table, PROVISIONED));
	foreach(cell, parts)
	{
		if (on_demand == (json_get(lfirst(cell), PROVISIONED) != NULL))
			throughput_change(lfirst(cell), request, on_demand);
	}
}

/* Returns our index that holds the same entries as the wanted one, or NULL. */
static const SecondaryIndex *
same_index(const Table *table, const Json *definition, const Json *index)
{
	const SecondaryIndex *ours =
		index_find(table, json_get(index, "IndexName")->text);
	KeySchema key = definition_key_schema(definition, index);

	if (ours == NULL ||
		!json_equal(json_get(ours->definition, "KeySchema"),
					json_get(index, "KeySchema")) ||
		!json_equal(json_get(ours->definition, "Projection"),
					json_get(index, "Projection")))
		return NULL;
	for (int i = 0; i < key.count; i++)
	{
		if (key.attributes[i].type != ours->key.attributes[i].type)
			return NULL;
	}
	return ours;
}

Json *
sync_layout_base(const Json *definition)
{
	const Json *indexes = json_get(definition, LOCAL_INDEXES);
	Json *base = json_object_with("KeySchema",
								  json_get(definition, "KeySchema"));

	for (int i = 0; indexes != NULL && i < indexes->count; i++)
		json_append(json_ensure(base, LOCAL_INDEXES, JSON_ARRAY),
					without_local_state(indexes->elements[i]));
	json_put(base, TYPES, json_get(definition, TYPES));
	json_set(base, TYPES, rules_used_attributes(base));
	return base;
}

static void
add_type(Json *types, Json *type)
{
	int known = attribute_position(types, attribute_name(type));

	if (known < 0)
		json_append(types, type);
	else if (!json_equal(type, types->elements[known]))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("global indexes from different regions give attribute "
					   "\"%.*s\" different types",
					   STR_ARG(attribute_name(type))),
				errhint("Delete one of the indexes."));
}

void
sync_layout_write(Json *definition, const Json *layout)
{
	List *parts = index_parts(json_copy(layout));
	ListCell *cell;

	shape_copy(table_option_layout_fields, definition,
			   json_get(layout, TABLE_PART));
	json_set(definition, GLOBAL_INDEXES, NULL);
	json_set(definition, TYPES, rules_used_attributes(definition));
	foreach(cell, parts)
	{
		Json *index = lfirst(cell);
		const Json *types = json_get(index, TYPES);

		for (int i = 0; i < types->count; i++)
			add_type(json_get(definition, TYPES), types->elements[i]);
		json_set(index, TYPES, NULL);
		json_append(json_ensure(definition, GLOBAL_INDEXES, JSON_ARRAY),
					index);
	}
	rules_check(definition);
}

/*
 * Chooses the lock as UpdateTable would.  An invalid layout raises its error
 * here, before any wait for a lock.
 */
LOCKMODE
sync_layout_lock(const Table *table, const Json *layout)
{
	const Json *ours = json_get(table->definition, GLOBAL_INDEXES);
	Json *definition = definition_copy(table);
	const Json *theirs;
	int kept = 0;

	sync_layout_write(definition, layout);
	theirs = json_get(definition, GLOBAL_INDEXES);
	for (int i = 0; theirs != NULL && i < theirs->count; i++)
		kept += same_index(table, definition, theirs->elements[i]) != NULL;
	if (ours != NULL && kept < ours->count)
		return AccessExclusiveLock;
	return theirs != NULL && kept < theirs->count ? ShareRowExclusiveLock :
													ShareUpdateExclusiveLock;
}

void
sync_layout_apply(Table *table, const Json *layout)
{
	Json *definition = definition_copy(table);
	TableChange change = {json_new(JSON_OBJECT), .before = table,
						  .definition = definition};
	const Json *indexes;

	sync_layout_write(definition, layout);
	indexes = json_get(definition, GLOBAL_INDEXES);
	for (int i = 0; indexes != NULL && i < indexes->count; i++)
	{
		Json *index = indexes->elements[i];
		const SecondaryIndex *ours = same_index(table, definition, index);

		json_set(index, "Id", ours ? json_get(ours->definition, "Id") : NULL);
		json_set(index, "Backfilling",
				 ours ? json_get(ours->definition, "Backfilling") :
						json_new_bool(true));
	}
	definition_identify_indexes(definition);
	change.after = catalog_row_update(table, definition);
	table_options_apply(&change);
}
