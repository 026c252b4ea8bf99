/* The capacity units that a request uses on one table. */
#include "postgres.h"

#include "core/item/stored.h"
#include "core/table/index_entry.h"
#include "features/capacity/consumed.h"

#define READ_UNIT_BYTES 4096
#define WRITE_UNIT_BYTES 1024

static double
units_for(int64 bytes, int unit_bytes)
{
	int64 units = (Max(bytes, 1) + unit_bytes - 1) / unit_bytes;

	return (double) units;
}

/* No item is larger than its jsonb, so a small one need not be measured. */
static int64
billed_size(const Jsonb *item, int unit_bytes)
{
	if (item == NULL || (int) VARSIZE(item) <= unit_bytes)
		return unit_bytes;
	return stored_item_size(item);
}

static double
read_units(int64 bytes, bool consistent)
{
	return units_for(bytes, READ_UNIT_BYTES) * (consistent ? 1 : 0.5);
}

double
consumed_by_item_read(const Jsonb *item, bool consistent)
{
	return read_units(billed_size(item, READ_UNIT_BYTES), consistent);
}

void
consumed_add_read(Consumed *consumed, int64 bytes, bool consistent)
{
	consumed->table_units += read_units(bytes, consistent);
}

void
consumed_add_index_read(Consumed *consumed, const SecondaryIndex *index,
						int64 bytes, bool consistent)
{
	consumed->index_units[index->number] += read_units(bytes, consistent);
}

static double
write_units(const Jsonb *item)
{
	return units_for(billed_size(item, WRITE_UNIT_BYTES), WRITE_UNIT_BYTES);
}

double
consumed_by_item_write(const Jsonb *old, const Jsonb *new)
{
	double before = write_units(old);
	double after = write_units(new);

	return Max(before, after);
}

/* An index entry that moves is deleted and put again, and costs both. */
EntryUnits
consumed_by_entry(const Table *table, const SecondaryIndex *index,
				  const Jsonb *old, const Jsonb *new)
{
	EntryChange change = entry_change(table, index, old, new);
	double before = change.from ? write_units(entry_project(index, old)) : 0;
	double after = change.to ? write_units(entry_project(index, new)) : 0;

	return change.rewritten ? (EntryUnits){0, Max(before, after)} :
							  (EntryUnits){before, after};
}

void
consumed_add_write(Consumed *consumed, const Jsonb *old, const Jsonb *new)
{
	const ListCell *cell;

	consumed->table_units += consumed_by_item_write(old, new);
	foreach(cell, consumed->table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);
		EntryUnits entry = consumed_by_entry(consumed->table, index, old, new);

		consumed->index_units[index->number] += entry.removal + entry.put;
	}
}

double
consumed_total(const Consumed *consumed)
{
	double total = consumed->table_units;

	for (int i = 0; i < MAX_INDEXES; i++)
		total += consumed->index_units[i];
	return total;
}

bool
consumed_is_wanted(const Json *request)
{
	const Json *level = json_get(request, "ReturnConsumedCapacity");

	return level != NULL && !str_is(level->text, "NONE");
}

static Json *
capacity(const Consumed *consumed, double units)
{
	Json *json = json_new(JSON_OBJECT);
	Json *number = json_new_number(str_from_cstring(psprintf("%.1f", units)));

	json_put(json, "CapacityUnits", number);
	if (consumed->units_name != NULL)
		json_put(json, consumed->units_name, number);
	return json;
}

static void
add_indexes(Json *json, const Consumed *consumed)
{
	const ListCell *cell;

	foreach(cell, consumed->table->indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (consumed->index_units[index->number] > 0)
			json_put(json_ensure(json, index_list_name(index), JSON_OBJECT),
					 pstrdup(index->name),
					 capacity(consumed, consumed->index_units[index->number]));
	}
}

Json *
consumed_to_json(const Consumed *consumed, const Json *request)
{
	Json *json = capacity(consumed, consumed_total(consumed));

	json_put(json, "TableName",
			 json_new_cstring(pstrdup(consumed->table->name)));
	if (json_member_is(request, "ReturnConsumedCapacity", "INDEXES"))
	{
		json_put(json, "Table", capacity(consumed, consumed->table_units));
		add_indexes(json, consumed);
	}
	return json;
}
