/*
 * A hash table of a list's elements.
 *
 * Buckets are chains and keep duplicates, so building compares nothing, and
 * elements chosen to collide make a search no worse than a linear one.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "core/item/list_table.h"

/* Positions in the list count from 1 here, so that 0 can end a chain. */
typedef struct ListTableEntry
{
	uint32 hash;
	int next;
} ListTableEntry;

struct ListTable
{
	const Value *list;
	int64 max_work; /* that hashing an element took */
	uint32 mask;
	int *buckets;
	ListTableEntry *entries;
};

static uint32
hash_text(Str text, int64 *work_left)
{
	*work_left -= text.len;
	return *work_left < 0 ?
			   0 :
			   hash_bytes((const unsigned char *) text.data, text.len);
}

/* Counts down bytes and parts, and gives up when *work_left is negative. */
static uint32
hash_value(const Value *value, int64 *work_left)
{
	uint32 hash = value->type;

	if (type_is_scalar(value->type))
		return hash + hash_text(value->text, work_left);
	if (value->type == VALUE_BOOL)
		return hash + value->boolean;

	check_stack_depth();
	*work_left -= value->count;
	for (int i = 0; i < value->count && *work_left >= 0; i++)
	{
		uint32 part;

		if (value->type == VALUE_L)
			part = hash_value(value->elements[i], work_left);
		else if (value->type == VALUE_M)
			part = hash_text(value->attributes[i].name, work_left) +
				   hash_value(value->attributes[i].value, work_left);
		else
			part = hash_text(value->members[i], work_left);
		hash = murmurhash32(hash_combine(hash, part));
	}
	return hash;
}

const ListTable *
list_table_build(const Value *list)
{
	ListTable *table = palloc(sizeof(ListTable));
	uint32 size = pg_nextpower2_32(list->count);

	*table = (ListTable){list, 0, size - 1, palloc0(size * sizeof(int)),
						 palloc((list->count + 1) * sizeof(ListTableEntry))};
	for (int n = 1; n <= list->count; n++)
	{
		int64 work_left = PG_INT64_MAX;
		uint32 hash = hash_value(list->elements[n - 1], &work_left);
		int *bucket = &table->buckets[hash & table->mask];

		CHECK_FOR_INTERRUPTS();
		table->max_work = Max(table->max_work, PG_INT64_MAX - work_left);
		table->entries[n] = (ListTableEntry){hash, *bucket};
		*bucket = n;
	}
	return table;
}

bool
list_table_has(const ListTable *table, const Value *element)
{
	int64 work_left = table->max_work;
	uint32 hash = hash_value(element, &work_left);

	/* A value larger than every element need not be hashed to its end. */
	if (work_left < 0)
		return false;
	for (int n = table->buckets[hash & table->mask]; n != 0;
		 n = table->entries[n].next)
	{
		if (table->entries[n].hash == hash &&
			value_equal(table->list->elements[n - 1], element))
			return true;
	}
	return false;
}
