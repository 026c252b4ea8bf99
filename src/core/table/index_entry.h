/* What an item contributes to a secondary index: its entry, and where. */
#ifndef DYNAMO_TABLE_INDEX_ENTRY_H
#define DYNAMO_TABLE_INDEX_ENTRY_H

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

/* NULL if the item is, or if an index key is absent from it or unusable. */
extern const Location *entry_locate(const Table *table,
									const SecondaryIndex *index,
									const Jsonb *item);

extern bool location_equal(const Location *a, const Location *b);

/* The parts of a location. */
extern Str location_partition(const Value *const *values, int count);
extern Str location_local_sort(const Value *index_sort,
							   const Value *table_sort);

/* The attributes that the index holds. */
extern const Jsonb *entry_project(const SecondaryIndex *index,
								  const Jsonb *item);

/* What a write does to one index. */
typedef struct EntryChange
{
	const Location *from;
	const Location *to;
	bool rewritten; /* it stays in its place, with other attributes */
} EntryChange;

/* Either item may be NULL.  All zeros if the index is untouched. */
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
 * The same for an item that a table has held, and so may predate a global
 * index.  False if it has an unusable key for one, which is then no error.
 */
extern bool entries_check_kept(const Table *table, const Jsonb *item);

/* What an item, or NULL, adds to the size of its item collection. */
extern int64 entries_collection_size(const Table *table, const Jsonb *item);

#endif
