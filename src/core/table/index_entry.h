/* What an item contributes to a secondary index: its entry, and where. */
#ifndef DYNAMO_TABLE_INDEX_ENTRY_H
#define DYNAMO_TABLE_INDEX_ENTRY_H

#include "core/expr/expressions.h"
#include "core/table/index_definition.h"

/*
 * An entry's place, in the bytes of core/item/ordered.h.  sk ends with the
 * item's own key, so no two items share a place.  A local index needs no pk,
 * and has an empty one.
 */
typedef struct Location
{
	Str pk;
	Str sk;
} Location;

/*
 * Returns the place of the item's entry.  Returns NULL if item is NULL, or if
 * an index key attribute is missing or unusable.
 */
extern const Location *entry_locate(const Table *table,
									const SecondaryIndex *index,
									const Jsonb *item);

extern bool location_equal(const Location *a, const Location *b);

/* These build the parts of a Location. */
extern Str location_partition(const Value *const *values, int count);
extern Str location_local_sort(const Value *index_sort,
							   const Value *table_sort);

/* Returns the item's attributes that the index holds. */
extern const Jsonb *entry_project(const SecondaryIndex *index,
								  const Jsonb *item);

/* What a write does to one index. */
typedef struct EntryChange
{
	const Location *from;
	const Location *to;
	bool rewritten; /* it stays in its place, with other attributes */
} EntryChange;

/* Either item may be NULL.  Returns all zeros if the index is unaffected. */
extern EntryChange entry_change(const Table *table,
								const SecondaryIndex *index, const Jsonb *old,
								const Jsonb *new);

/*
 * Refuses an item with an unusable index key, unless old, which may be NULL,
 * had the same value: a backfill leaves such items in the table.  Also refuses
 * one that is too large together with its entry in a local index.
 */
extern void entries_check(const Table *table, const Jsonb *old,
						  const Jsonb *new);

/*
 * Refuses an empty index key that the request itself shows: in an item to put,
 * or if that is NULL, in an update, which may be NULL too.
 */
extern void entries_check_empty_keys(const Table *table, const Value *item,
									 const Update *update);

/*
 * Like entries_check(), for an item that a table has held before, and that may
 * predate a global index.  An unusable key for a global index is no error
 * here, and makes this return false.
 */
extern bool entries_check_kept(const Table *table, const Jsonb *item);

/* Returns what an item, which may be NULL, adds to its collection's size. */
extern int64 entries_collection_size(const Table *table, const Jsonb *item);

#endif
