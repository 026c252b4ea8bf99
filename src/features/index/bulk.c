/* Writes many rows of a global index with each statement. */
#include "postgres.h"

#include "utils/array.h"
#include "utils/memutils.h"

#include "core/item/binary.h"
#include "core/store/plan.h"
#include "core/table/keys.h"
#include "features/index/bulk.h"
#include "features/index/queue.h"

#define FLUSH_BYTES (4 * 1024 * 1024)

#define AMONG_KEYS \
	"pk = ANY($1) AND (pk, sk) IN (SELECT unnest($1), unnest($2))"

/* Some rows, as one array for each column: pk, and perhaps sk and item. */
typedef struct Columns
{
	int count;
	ArrayBuildState *values[3];
} Columns;

struct EntryWriter
{
	Table *table;
	const SecondaryIndex *index;
	MemoryContext memory;
	Columns pending;
	int64 bytes;
};

static void
append(Columns *columns, int column, Oid type, Datum value)
{
	columns->values[column] = accumArrayResult(columns->values[column], value,
											   false, type,
											   CurrentMemoryContext);
	columns->count = Max(columns->count, column + 1);
}

static void
append_location(Columns *columns, const Location *location)
{
	append(columns, 0, BYTEAOID, bytes_to_datum(location->pk));
	append(columns, 1, BYTEAOID, bytes_to_datum(location->sk));
}

static Arguments
arguments_of(const Columns *columns)
{
	Arguments arguments = {0};

	for (int i = 0; i < columns->count; i++)
		argument_add_array(&arguments, columns->values[i]);
	return arguments;
}

static void
flush(EntryWriter *writer)
{
	MemoryContext outer = MemoryContextSwitchTo(writer->memory);
	Arguments arguments = arguments_of(&writer->pending);

	if (arguments.count > 0)
		statement_run_plan(
			plan_get(writer->table,
					 (PlanId){PLAN_ENTRY_PUT_MANY, writer->index->number},
					 &arguments,
					 "INSERT INTO %s AS entry (pk, sk, item) "
					 "SELECT unnest($1), unnest($2), unnest($3) "
					 "ON CONFLICT (pk, sk) DO UPDATE SET item = excluded.item "
					 "WHERE entry.item <> excluded.item",
					 writer->index->relation),
			&arguments, NULL, NULL);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(writer->memory);
	writer->pending = (Columns){0};
	writer->bytes = 0;
}

EntryWriter *
entry_writer_begin(Table *table, const SecondaryIndex *index)
{
	EntryWriter *writer = palloc(sizeof(EntryWriter));

	*writer = (EntryWriter){table, index,
							AllocSetContextCreate(CurrentMemoryContext,
												  "dynamo entries",
												  ALLOCSET_DEFAULT_SIZES)};
	return writer;
}

void
entry_writer_add(EntryWriter *writer, const Jsonb *item)
{
	MemoryContext outer = MemoryContextSwitchTo(writer->memory);
	const Location *location = entry_locate(writer->table, writer->index,
											item);

	if (location != NULL)
	{
		append_location(&writer->pending, location);
		append(&writer->pending, 2, JSONBOID,
			   PointerGetDatum(entry_project(writer->index, item)));
	}
	writer->bytes += VARSIZE(item);
	MemoryContextSwitchTo(outer);
	if (writer->bytes >= FLUSH_BYTES)
		flush(writer);
}

void
entry_writer_end(EntryWriter *writer)
{
	flush(writer);
	MemoryContextDelete(writer->memory);
}

static uint64
delete_rows(Table *table, const SecondaryIndex *index,
			const Arguments *locations)
{
	return statement_run_plan(plan_get(table,
									   (PlanId){PLAN_ENTRY_DELETE_MANY,
												index->number},
									   locations,
									   "DELETE FROM %s WHERE " AMONG_KEYS,
									   index->relation),
							  locations, NULL, NULL);
}

/*
 * Deletes the index rows at the stale locations.  DELETE misses a row whose
 * transaction is only prepared, so an INSERT waits for such rows: see
 * index_delete_row().
 */
static void
clear_locations(Table *table, const SecondaryIndex *index,
				const Columns *stale)
{
	uint64 count = stale->values[0]->nelems;
	Arguments locations = arguments_of(stale);

	if (delete_rows(table, index, &locations) == count)
		return;
	statement_run_plan(plan_get(table,
								(PlanId){PLAN_ENTRY_AWAIT_MANY, index->number},
								&locations,
								"INSERT INTO %s (pk, sk, item) "
								"SELECT unnest($1), unnest($2), '{}' "
								"ON CONFLICT (pk, sk) DO NOTHING",
								index->relation),
					   &locations, NULL, NULL);
	(void) delete_rows(table, index, &locations);
}

static bool
write_item(TupleTableSlot *row, void *writer)
{
	Jsonb *item = DatumGetJsonbPCopy(row->tts_values[0]);

	entry_writer_add(writer, item);
	pfree(item);
	return true;
}

/* No two items share a location, so every stale one can simply be cleared. */
void
index_refresh_many(Table *table, const SecondaryIndex *index,
				   const List *changes)
{
	Columns keys = {0};
	Columns stale = {0};
	EntryWriter *writer = entry_writer_begin(table, index);
	Arguments arguments;
	const ListCell *cell;

	foreach(cell, changes)
	{
		const QueueEntry *change = lfirst(cell);
		Key key = key_from_stored(table, change->key);

		append(&keys, 0, key_column_type(key.partition->type), key.pk);
		if (key.sort != NULL)
			append(&keys, 1, key_column_type(key.sort->type), key.sk);
		if (change->stale != NULL)
			append_location(&stale, change->stale);
	}
	if (stale.count > 0)
		clear_locations(table, index, &stale);

	arguments = arguments_of(&keys);
	statement_run_plan(plan_get(table, (PlanId){PLAN_FETCH_MANY_AS_OWNER},
								&arguments, "SELECT item FROM %s WHERE %s",
								table->relation,
								table_has_sort_key(table) ? AMONG_KEYS :
															"pk = ANY($1)"),
					   &arguments, write_item, writer);
	entry_writer_end(writer);
}
