/* Members that many replies share. */
#include "postgres.h"

#include "api/item/reply.h"
#include "core/item/stored.h"
#include "core/store/row.h"
#include "features/index/collections.h"

Json *
reply_item(const Value *item)
{
	return json_new_stored(stored_from_item(item));
}

Json *
reply_projected(const Projection *projection, const Jsonb *item)
{
	return projection ? reply_item(projection_apply(projection, item)) :
						json_new_stored(item);
}

Json *
reply_keep_item(const Json *item, MemoryContext memory)
{
	MemoryContext outer;
	const CompactItem *compact;
	Json *kept;

	if (item == NULL)
		return NULL;
	compact = item_compact(json_to_jsonb(item), memory);
	outer = MemoryContextSwitchTo(memory);
	kept = json_new_compact(compact);
	MemoryContextSwitchTo(outer);
	return kept;
}

/* A user's trigger may have changed what we wrote. */
static const Jsonb *
item_as_stored(const Write *write)
{
	return write->table->has_triggers ?
			   storage_fetch(write->table, &write->key) :
			   write->new;
}

/*
 * UPDATED_OLD and UPDATED_NEW project the update's paths from the item, with
 * their list indexes as written.  So, as in DynamoDB, UPDATED_NEW has the
 * element that took a removed one's place, and lacks one that was appended by
 * way of too high an index.
 */
Json *
reply_returned_values(const Write *write, Str which)
{
	bool whole;
	const Jsonb *item;
	const Value *touched;

	if (str_is(which, "NONE"))
		return NULL;
	whole = str_is(which, "ALL_OLD") || str_is(which, "ALL_NEW");
	if (!whole && write->update == NULL)
		return NULL;
	item = str_is(which, "ALL_OLD") || str_is(which, "UPDATED_OLD") ?
			   write->old :
			   item_as_stored(write);
	if (item == NULL)
		return NULL;
	if (whole)
		return json_new_stored(item);
	touched = update_touched(write->update, item);
	return touched->count > 0 ? reply_item(touched) : NULL;
}

void
reply_add_consumed(Json *reply, const Json *request, const Consumed *consumed)
{
	if (consumed_is_wanted(request))
		json_put(reply, "ConsumedCapacity",
				 consumed_to_json(consumed, request));
}

void
reply_add_consumed_write(Json *reply, const Json *request, const Write *write)
{
	if (consumed_is_wanted(request))
	{
		Consumed consumed = {write->table};

		consumed_add_write(&consumed, write->old, write->new);
		reply_add_consumed(reply, request, &consumed);
	}
}

void
reply_add_consumed_list(Json *reply, const Json *request, const List *consumed)
{
	const ListCell *cell;
	Json *list;

	if (!consumed_is_wanted(request))
		return;
	list = json_put(reply, "ConsumedCapacity", json_new(JSON_ARRAY));
	foreach(cell, consumed)
		json_append(list, consumed_to_json(lfirst(cell), request));
}

Consumed *
consumed_for_table(List **consumed, const Table *table)
{
	ListCell *cell;
	Consumed *entry;

	foreach(cell, *consumed)
	{
		entry = lfirst(cell);
		if (entry->table->relid == table->relid)
			return entry;
	}
	entry = palloc0(sizeof(Consumed));
	entry->table = table;
	*consumed = lappend(*consumed, entry);
	return entry;
}

void
consumed_list_add_write(List **consumed, const Write *write)
{
	Consumed *entry = consumed_for_table(consumed, write->table);
	MemoryContext outer = MemoryContextSwitchTo(write->memory);

	consumed_add_write(entry, write->old, write->new);
	MemoryContextSwitchTo(outer);
}

static bool
metrics_are_wanted(const Json *request, const Write *write)
{
	return write->table->collections != NULL && write->kind != WRITE_CHECK &&
		   json_member_is(request, "ReturnItemCollectionMetrics", "SIZE");
}

void
reply_add_metrics(Json *reply, const Json *request, const Write *write)
{
	if (metrics_are_wanted(request, write))
		json_put(reply, "ItemCollectionMetrics",
				 collections_metrics(write->table, &write->key));
}

static bool
collection_came_earlier(const List *writes, int position)
{
	const Write *write = list_nth(writes, position);

	for (int i = 0; i < position; i++)
	{
		const Write *other = list_nth(writes, i);

		if (other->table->relid == write->table->relid &&
			other->kind != WRITE_CHECK &&
			value_equal(other->key.partition, write->key.partition))
			return true;
	}
	return false;
}

void
reply_add_metrics_list(Json *reply, const Json *request, const List *writes)
{
	for (int i = 0; i < list_length(writes); i++)
	{
		const Write *write = list_nth(writes, i);

		if (metrics_are_wanted(request, write) &&
			!collection_came_earlier(writes, i))
			json_append(json_ensure(json_ensure(reply, "ItemCollectionMetrics",
												JSON_OBJECT),
									pstrdup(write->table->name), JSON_ARRAY),
						collections_metrics(write->table, &write->key));
	}
}
