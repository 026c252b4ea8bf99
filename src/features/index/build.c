/*
 * Fills a table's global indexes and item collection sizes from its items, in
 * one pass and in the caller's transaction.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/item/binary.h"
#include "core/table/keys.h"
#include "core/util/config.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/index/build.h"
#include "features/index/queue.h"

/* The memory that rows may take up before they are written. */
#define FLUSH_BYTES (8 * 1024 * 1024)

#define MAX_COLUMNS 3

/* The rows waiting to be inserted into one index's relation, by column. */
typedef struct Pending
{
	ArrayBuildState *columns[MAX_COLUMNS];
} Pending;

typedef struct Build
{
	Table *table;
	MemoryContext item_memory;
	MemoryContext pending_memory;
	Pending pending[MAX_INDEXES + 1]; /* by the index's number */

	/* The item collection that the scan has reached, and its size so far. */
	StringInfoData collection;
	int64 collection_bytes;
} Build;

static void
append(Build *build, const SecondaryIndex *index, int column, Oid type,
	   Datum value)
{
	ArrayBuildState **values = &build->pending[index->number].columns[column];

	*values = accumArrayResult(*values, value, false, type,
							   build->pending_memory);
}

static void
flush_index(const SecondaryIndex *index, Pending *pending)
{
	Arguments arguments = {0};

	for (int i = 0; i < MAX_COLUMNS && pending->columns[i] != NULL; i++)
		argument_add_array(&arguments, pending->columns[i]);
	if (arguments.count == 0)
		return;
	statement_run(psprintf("INSERT INTO %s %s", index->relation,
						   index->kind == INDEX_COLLECTIONS ?
							   "(pk, bytes) SELECT unnest($1), unnest($2)" :
							   "(pk, sk, item) "
							   "SELECT unnest($1), unnest($2), unnest($3)"),
				  &arguments, NULL, NULL);
	*pending = (Pending){0};
}

static void
flush(Build *build)
{
	MemoryContext outer = MemoryContextSwitchTo(build->pending_memory);
	const ListCell *cell;

	foreach(cell, build->table->queued_indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		flush_index(index, &build->pending[index->number]);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextReset(build->pending_memory);
}

static void
add_entry(Build *build, const SecondaryIndex *index, const Jsonb *item)
{
	const Location *location = entry_locate(build->table, index, item);

	if (location == NULL)
		return;
	append(build, index, 0, BYTEAOID, bytes_to_datum(location->pk));
	append(build, index, 1, BYTEAOID, bytes_to_datum(location->sk));
	append(build, index, 2, JSONBOID,
		   PointerGetDatum(entry_project(index, item)));
}

static Str
current_collection(const Build *build)
{
	return (Str){build->collection.data, build->collection.len};
}

static void
end_collection(Build *build)
{
	const SecondaryIndex *sizes = build->table->collections;

	if (build->collection_bytes == 0)
		return;
	append(build, sizes, 0, BYTEAOID,
		   bytes_to_datum(current_collection(build)));
	append(build, sizes, 1, INT8OID, Int64GetDatum(build->collection_bytes));
	build->collection_bytes = 0;
}

/* The items of one collection come one after another. */
static void
add_to_collection(Build *build, const Jsonb *item)
{
	Key key = key_from_stored(build->table, item);
	Str collection = location_partition(&key.partition, 1);

	if (!str_equal(collection, current_collection(build)))
	{
		end_collection(build);
		resetStringInfo(&build->collection);
		appendBinaryStringInfo(&build->collection, collection.data,
							   collection.len);
	}
	build->collection_bytes += entries_collection_size(build->table, item);
}

static bool
add_item(TupleTableSlot *row, void *context)
{
	Build *build = context;
	MemoryContext outer = MemoryContextSwitchTo(build->item_memory);
	const Jsonb *item = DatumGetJsonbP(row->tts_values[0]);
	const ListCell *cell;

	foreach(cell, build->table->queued_indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		if (index->kind == INDEX_COLLECTIONS)
			add_to_collection(build, item);
		else
			add_entry(build, index, item);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextReset(build->item_memory);

	if (MemoryContextMemAllocated(build->pending_memory, true) >= FLUSH_BYTES)
		flush(build);
	return true;
}

static MemoryContext
new_memory(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "dynamo index build",
								 ALLOCSET_DEFAULT_SIZES);
}

void
index_build_all(Table *table)
{
	Build build = {table, new_memory(), new_memory()};
	RoleSwitch outer = role_enter(table->owner);
	const ListCell *cell;

	/* A parallel scan would forbid the visitor to write. */
	config_set_nested("max_parallel_workers_per_gather", "0");

	foreach(cell, table->queued_indexes)
	{
		const SecondaryIndex *index = lfirst(cell);

		queue_clear(index->id, false);
		statement_format("DELETE FROM %s", index->relation);
	}

	initStringInfo(&build.collection);
	PushActiveSnapshot(GetLatestSnapshot());
	statement_read(psprintf("SELECT item FROM %s %s", table->relation,
							table->collections ? "ORDER BY pk" : ""),
				   add_item, &build);
	PopActiveSnapshot();
	end_collection(&build);
	flush(&build);

	role_leave(outer);
	MemoryContextDelete(build.item_memory);
	MemoryContextDelete(build.pending_memory);
}
