/*
 * Reads a secondary index in key order.
 *
 * A local index is part of the table, so PostgreSQL applies the table's grants
 * and policies.  For a global index this file applies them, and then reads the
 * index's relation as the table's owner, who may have attached code to it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rls.h"

#include "core/item/binary.h"
#include "core/item/ordered.h"
#include "core/item/stored.h"
#include "core/messages/queries.h"
#include "core/store/bounds.h"
#include "core/store/relation.h"
#include "core/store/row.h"
#include "core/table/index_entry.h"
#include "core/util/exception.h"
#include "core/util/role.h"
#include "features/index/read.h"
#include "features/index/read_wait.h"

typedef struct PolicyFilter
{
	Table *table;
	const SecondaryIndex *index;
	ItemVisitor visit;
	void *context;
	RoleSwitch reader;
	MemoryContext row_memory;
} PolicyFilter;

RowSource
index_source(const Table *table, const SecondaryIndex *index)
{
	RowSource source = storage_table_source(table);

	source.id = SOURCE_FIRST_INDEX + index->number;
	source.sort_type = BYTEAOID;
	if (index->kind == INDEX_LOCAL)
	{
		source.sort_key = relation_local_sort_key(&table->key, &index->key);
		source.sparse = true;
		source.index_suffix = index->suffix;
		return source;
	}
	source.relid = index_relid(table, index);
	source.relation = index->relation;
	source.derived = true;
	source.sort_key = "sk";
	source.partition_type = BYTEAOID;
	return source;
}

Position
index_position(const Table *table, const SecondaryIndex *index,
			   const Value *key)
{
	const Location *location = entry_locate(table, index,
											stored_from_item(key));

	if (location == NULL)
		validation_error(MSG_START_KEY_INVALID
						 ": A key attribute is empty or too long");
	return (Position){index->kind == INDEX_LOCAL ?
						  key_from_item(table, key).pk :
						  bytes_to_datum(location->pk),
					  bytes_to_datum(location->sk)};
}

/*
 * Returns the bytes that the wanted sort keys start with: the attributes that
 * are tested for equality, and then the operand, if any.
 */
static Str
sort_prefix(const SecondaryIndex *index, const KeyRange *keys,
			const Value *operand)
{
	StringInfoData bytes;

	initStringInfo(&bytes);
	for (int i = index->key.partition_count; i < keys->equal_count; i++)
		ordered_append(&bytes, keys->equal[i]);
	if (operand != NULL && keys->range == RANGE_BEGINS_WITH)
		ordered_append_prefix(&bytes, operand);
	else if (operand != NULL)
		ordered_append(&bytes, operand);
	return (Str){bytes.data, bytes.len};
}

/*
 * Every stored sort key has more bytes after its last attribute, so a bound is
 * always the start of a prefix or the end of one.  Lower bounds are inclusive,
 * and upper bounds exclusive.
 */
void
index_bounds(RowRange *range, const SecondaryIndex *index,
			 const KeyRange *keys)
{
	RangeOperator test = keys->range;
	Str equal = sort_prefix(index, keys, NULL);
	Str first = sort_prefix(index, keys, keys->operands[0]);
	Str last = test == RANGE_BETWEEN ?
				   sort_prefix(index, keys, keys->operands[1]) :
				   first;

	range->keyed = true;
	range->partition = index->kind == INDEX_LOCAL ?
						   key_partition_datum(keys->equal[0]) :
						   bytes_to_datum(
							   location_partition(keys->equal,
												  index->key.partition_count));

	range->lower.kind = BOUND_INCLUSIVE;
	if (test == RANGE_GT)
		range->lower.value = bound_after_bytes(first).value;
	else
		range->lower.value = bytes_to_datum(
			test == RANGE_LT || test == RANGE_LE ? equal : first);

	if (test == RANGE_LT)
		range->upper = (Bound){BOUND_EXCLUSIVE, bytes_to_datum(first)};
	else
		range->upper = bound_after_bytes(
			test == RANGE_GT || test == RANGE_GE ? equal : last);
}

/*
 * Rebuilds an index entry from its item, as the index scan's snapshot shows
 * the item.  Returns NULL if the reader may not see the item, or the item no
 * longer belongs at this location.  The stored entry cannot be used, since it
 * could hold what the item had while a policy hid it.
 */
static const Jsonb *
visible_entry(PolicyFilter *filter, const Jsonb *entry)
{
	Table *table = filter->table;
	Key key = key_from_stored(table, entry);
	const Jsonb *item;

	role_leave(filter->reader);
	item = storage_fetch_in_snapshot(table, &key);
	filter->reader = role_enter(table->owner);

	if (item == NULL ||
		!location_equal(entry_locate(table, filter->index, item),
						entry_locate(table, filter->index, entry)))
		return NULL;
	return entry_project(filter->index, item);
}

/*
 * Frees all the memory of a hidden row, since no page limit counts hidden
 * rows.
 */
static bool
visit_if_visible(const Jsonb *entry, void *context)
{
	PolicyFilter *filter = context;
	MemoryContext outer = MemoryContextSwitchTo(filter->row_memory);
	const Jsonb *visible = visible_entry(filter, entry);

	MemoryContextSwitchTo(outer);
	if (visible != NULL)
		visible = DatumGetJsonbPCopy(PointerGetDatum(visible));
	MemoryContextReset(filter->row_memory);
	pfree((Jsonb *) entry);
	return visible == NULL || filter->visit(visible, filter->context);
}

/* A parallel restore can finish a table before it has loaded an index. */
static void
require_complete(const Table *table, const SecondaryIndex *index)
{
	if (!index->seen_complete && !index_is_complete(table, index))
		exception_raise(
			EXC_RESOURCE_IN_USE,
			"Index %s is being restored, or has lost its primary key",
			index->name);
	unconstify(SecondaryIndex *, index)->seen_complete = true;
}

/* The wait would tell a role without access which keys are being written. */
void
index_await_writes(const Table *table, const SecondaryIndex *index,
				   const List *ranges)
{
	if (index->kind != INDEX_GLOBAL)
		return;
	storage_require_select(table);
	read_wait(table, index, ranges);
}

void
index_read_range(Table *table, const SecondaryIndex *index,
				 const RowRange *range, ItemVisitor visit, void *context)
{
	RowSource source = index_source(table, index);
	PolicyFilter filter = {table, index, visit, context};

	if (index->kind == INDEX_LOCAL)
	{
		storage_read_range(table, &source, range, visit, context);
		return;
	}

	storage_require_select(table);
	require_complete(table, index);
	if (check_enable_rls(table->relid, InvalidOid, false) == RLS_ENABLED)
	{
		filter.row_memory = AllocSetContextCreate(CurrentMemoryContext,
												  "dynamo index policy",
												  ALLOCSET_DEFAULT_SIZES);
		visit = visit_if_visible;
		context = &filter;
	}
	filter.reader = role_enter(table->owner);
	storage_read_range(table, &source, range, visit, context);
	role_leave(filter.reader);
	if (filter.row_memory != NULL)
		MemoryContextDelete(filter.row_memory);
}
