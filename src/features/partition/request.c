/* Decides which partitions are to split. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/store/relation.h"
#include "core/table/names.h"
#include "core/table/throughput.h"
#include "core/task/schedule.h"
#include "core/util/role.h"
#include "core/util/settings.h"
#include "core/util/statement.h"
#include "core/util/system_cache.h"
#include "features/partition/feature.h"
#include "features/partition/halves.h"
#include "features/partition/request.h"

#define INSERT_SPLIT \
	"INSERT INTO dynamo_internal.splits AS s " \
	"(partition, table_name, index_id, goal) VALUES ($1, $2, $3, $4) " \
	"ON CONFLICT (partition) DO "

static void
insert_split(const char *sql, Oid partition, const char *table_name,
			 int64 index_id, int goal)
{
	Arguments arguments = {0};

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(partition));
	argument_add_text(&arguments, table_name);
	argument_add(&arguments, INT8OID, Int64GetDatum(index_id));
	argument_add(&arguments, INT4OID, Int32GetDatum(goal));
	if (statement_run_internal(sql, &arguments, NULL, NULL) > 0)
		task_wake_at_commit(&split_task);
}

static bool
can_split(Oid partition, int goal)
{
	int modulus = bound_of(partition).modulus;

	return modulus > 0 && modulus <= goal / 2;
}

Oid
split_parent(const Table *table, const SecondaryIndex *index)
{
	return index ? index_relid(table, index) : table->relid;
}

/*
 * A request unblocks a failed split, and must clear the failure's reason,
 * since the view dynamo_splits restricts who sees a reason only while the
 * split is blocked.
 */
void
split_request(const Table *table, const SecondaryIndex *index, int partitions)
{
	Oid parent = split_parent(table, index);
	List *present;
	ListCell *cell;

	if (table->distributed)
		return;
	LockRelationOid(parent, AccessShareLock); /* keeps out a swap */
	present = find_inheritance_children(parent, NoLock);
	foreach(cell, present)
	{
		if (can_split(lfirst_oid(cell), partitions))
			insert_split(INSERT_SPLIT "UPDATE SET goal = greatest(s.goal, "
									  "$4), retry_at = '-infinity', reason = "
									  "CASE s.retry_at WHEN '-infinity' "
									  "THEN s.reason END",
						 lfirst_oid(cell), table->name, index ? index->id : 0,
						 partitions);
	}
}

static void
follow(const Table *table, const SecondaryIndex *index, const Json *before,
	   const Json *after)
{
	if (partitions_while_small(after) > partitions_while_small(before))
		split_request(table, index, partitions_needed(after));
}

/* More throughput may call for more partitions. */
static void
follow_throughput(TableChange *change)
{
	const Table *before = change->before;
	const Table *after = change->after;
	const ListCell *cell;

	if (change->is_creation)
		return;

	follow(after, NULL, before->definition, after->definition);
	foreach(cell, after->queued_indexes)
	{
		const SecondaryIndex *index = lfirst(cell);
		const SecondaryIndex *old = index_find_queued(before, index->id);

		if (index->kind == INDEX_GLOBAL && old != NULL)
			follow(after, index, old->definition, index->definition);
	}
}

const TableOption partition_option = {.apply = follow_throughput};

/*
 * Returns the partition's bytes, or 0 if it cannot split.  A partition that
 * DDL has locked is skipped until the next measurement.
 */
static int64
measure_partition(Oid partition)
{
	int64 bytes = 0;

	if (!ConditionalLockRelationOid(partition, AccessShareLock))
		return 0;
	if (can_split(partition, setting_max_partitions))
		bytes = DatumGetInt64(
			DirectFunctionCall1(pg_table_size, ObjectIdGetDatum(partition)));
	UnlockRelationOid(partition, AccessShareLock);

	/* Measuring has opened the partition and its TOAST table. */
	system_cache_note_unused(2 * SYSTEM_CACHE_RELATION_BYTES);
	system_cache_trim();
	return bytes;
}

/*
 * Returns the partitions that a table or index was spared at its start, or 0.
 * index_id is 0 for the table itself.
 */
static int
postponed_partitions(const char *table_name, int64 index_id)
{
	const Table *table = catalog_find_relation(
		get_relname_relid(relation_name(table_name),
						  get_namespace_oid(TABLE_SCHEMA, false)));
	const SecondaryIndex *index;
	const Json *definition;

	if (table == NULL)
		return 0;
	index = index_find_queued(table, index_id);
	if (index_id != 0 && index == NULL)
		return 0;
	definition = index ? index->definition : table->definition;
	return throughput_is_default(definition) ? partitions_needed(definition) :
											   0;
}

static bool
has_obstacle(Oid partition)
{
	Arguments arguments = {0};

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(partition));
	return statement_run_internal(
			   "SELECT FROM dynamo_internal.split_obstacles($1)", &arguments,
			   NULL, NULL) > 0;
}

/*
 * A table that started small gets its other partitions early, while copying it
 * is cheap.  It can do without them, so that split is not worth an error.
 */
static bool
request_if_oversized(TupleTableSlot *row, void *unused)
{
	Oid partition = DatumGetObjectId(row->tts_values[0]);
	const char *table_name = TextDatumGetCString(row->tts_values[1]);
	int64 index_id = DatumGetInt64(row->tts_values[2]);
	int64 bytes = measure_partition(partition);
	int goal = 0;

	if (bytes > (int64) setting_partition_size * 1024)
		goal = 2 * bound_of(partition).modulus;
	if (bytes > (int64) setting_small_table_size * 1024)
	{
		int postponed = postponed_partitions(table_name, index_id);

		if (can_split(partition, postponed) && !has_obstacle(partition))
			goal = postponed;
	}
	if (goal > 0)
		insert_split(INSERT_SPLIT "NOTHING", partition, table_name, index_id,
					 goal);
	return true;
}

void
split_request_oversized(void)
{
	if (setting_partition_size == 0 || !extension_is_installed())
		return;
	statement_run_internal(
		"SELECT inhrelid, name, id FROM (SELECT name, 0::int8, relation, "
		"'dynamo'::regnamespace FROM dynamo_internal.tables UNION ALL "
		"SELECT table_name, id, relation, 'dynamo_internal'::regnamespace "
		"FROM dynamo_internal.queued_indexes) p (name, id, relation, schema) "
		"JOIN pg_class c ON relname = relation AND relnamespace = schema "
		"JOIN pg_inherits ON inhparent = c.oid "
		"WHERE NOT dynamo_internal.is_distributed(c.oid)",
		NULL, request_if_oversized, NULL);
}
