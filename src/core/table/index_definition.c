/* The secondary indexes of a table, as its definition gives them. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/messages/tables.h"
#include "core/table/definition.h"
#include "core/table/index_definition.h"
#include "core/table/names.h"
#include "core/util/exception.h"
#include "core/util/role.h"

bool
index_projects(const SecondaryIndex *index, Str attribute)
{
	const ListCell *cell;

	foreach(cell, index->projected)
	{
		if (str_equal(*(Str *) lfirst(cell), attribute))
			return true;
	}
	return index->projects_all;
}

static void
project(SecondaryIndex *index, const Str *attribute)
{
	if (!index_projects(index, *attribute))
		index->projected = lappend(index->projected, (Str *) attribute);
}

static void
load_projection(const Table *table, SecondaryIndex *index)
{
	const Json *projection = json_get(index->definition, "Projection");
	const Json *included = json_get(projection, "NonKeyAttributes");

	index->projects_all = json_member_is(projection, "ProjectionType", "ALL");
	for (int i = 0; i < table->key.count; i++)
		project(index, &table->key.attributes[i].name);
	for (int i = 0; i < index->key.count; i++)
		project(index, &index->key.attributes[i].name);
	for (int i = 0; included != NULL && i < included->count; i++)
		project(index, &included->elements[i]->text);
}

int64
index_name_id(const Json *definition, int64 id)
{
	return json_get_integer(json_get(definition, INDEX_NAME_IDS),
							psprintf(INT64_FORMAT, id), id);
}

static SecondaryIndex *
new_index(Table *table, IndexKind kind, int64 id)
{
	static const char *const prefixes[] = {
		[INDEX_LOCAL] = "lsi",
		[INDEX_GLOBAL] = "gsi",
		[INDEX_COLLECTIONS] = "sizes",
	};
	SecondaryIndex *index = palloc0(sizeof(SecondaryIndex));

	index->kind = kind;
	index->id = id;
	index->number = list_length(table->indexes);
	index->suffix = psprintf("%s" INT64_FORMAT, prefixes[kind],
							 kind == INDEX_LOCAL ?
								 id :
								 index_name_id(table->definition, id));
	if (kind != INDEX_LOCAL)
	{
		index->relation =
			quote_qualified_identifier(INTERNAL_SCHEMA,
									   derived_name(table->name,
													index->suffix));
		table->queued_indexes = lappend(table->queued_indexes, index);
	}
	return index;
}

static void
load_list(Table *table, IndexKind kind, const Json *list)
{
	for (int i = 0; list != NULL && i < list->count; i++)
	{
		const Json *definition = list->elements[i];
		SecondaryIndex *index =
			new_index(table, kind, json_get_integer(definition, "Id", 0));

		index->name = json_get_cstring(definition, "IndexName");
		index->definition = definition;
		index->key = definition_key_schema(table->definition, definition);
		index->backfilling = json_get_bool(definition, "Backfilling", false);
		load_projection(table, index);
		table->indexes = lappend(table->indexes, index);
	}
}

void
indexes_load(Table *table)
{
	int64 collections = json_get_integer(table->definition, "CollectionsId",
										 0);

	load_list(table, INDEX_LOCAL, json_get(table->definition, LOCAL_INDEXES));
	load_list(table, INDEX_GLOBAL,
			  json_get(table->definition, GLOBAL_INDEXES));
	if (collections != 0)
		table->collections = new_index(table, INDEX_COLLECTIONS, collections);
}

const SecondaryIndex *
index_find(const Table *table, Str name)
{
	const ListCell *cell;

	foreach(cell, table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (str_is(name, index->name))
			return index;
	}
	return NULL;
}

void
index_not_found(Str name)
{
	exception_raise(EXC_RESOURCE_NOT_FOUND, MSG_NO_SUCH_INDEX,
					exception_excerpt(name));
}

const SecondaryIndex *
index_require(const Table *table, Str name)
{
	const SecondaryIndex *index = index_find(table, name);

	if (index == NULL)
		index_not_found(name);
	return index;
}

const SecondaryIndex *
index_find_queued(const Table *table, int64 id)
{
	const ListCell *cell;

	foreach(cell, table->queued_indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (index->id == id)
			return index;
	}
	return NULL;
}

Json *
index_find_definition(const Json *definition, const char *list, Str name)
{
	const Json *indexes = json_get(definition, list);

	for (int i = 0; indexes != NULL && i < indexes->count; i++)
	{
		if (str_equal(json_get(indexes->elements[i], "IndexName")->text, name))
			return indexes->elements[i];
	}
	return NULL;
}

Oid
index_relid(const Table *table, const SecondaryIndex *index)
{
	/*
	 * Having a Table shows that the extension is installed, which is dear to
	 * ask.
	 */
	return get_relname_relid(derived_name(table->name, index->suffix),
							 get_namespace_oid(INTERNAL_SCHEMA, false));
}

bool
index_is_complete(const Table *table, const SecondaryIndex *index)
{
	Oid relid = index_relid(table, index);

	return OidIsValid(relid) && relation_has_primary_key(relid);
}
