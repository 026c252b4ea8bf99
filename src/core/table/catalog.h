/*
 * The rows of dynamo_internal.tables.  They hold no OIDs, so that they survive
 * pg_dump.  An event trigger, defined under sql/install, deletes a row when
 * its relation is dropped.  The relation carries a copy of its row for dumps:
 * see label.h.
 */
#ifndef DYNAMO_TABLE_CATALOG_H
#define DYNAMO_TABLE_CATALOG_H

#include "core/table/table.h"

typedef struct CatalogRow
{
	char *name;
	Jsonb *definition;
} CatalogRow;

/*
 * Reads a row, or returns false if there is none.  Like a system catalog
 * lookup, it sees the latest commit at any isolation level.
 */
extern bool catalog_row_read(const char *relation, CatalogRow *row);

/* Returns false if the name is taken. */
extern bool catalog_row_insert(const char *name, const Json *definition);

/*
 * Stores a new definition, and returns the new Table.  The one passed in is
 * stale afterwards.  The caller must hold at least ShareUpdateExclusiveLock on
 * the table.
 */
extern Table *catalog_row_update(const Table *table, const Json *definition);

extern int64 catalog_next_index_id(void);
extern bool catalog_index_id_is_taken(int64 id);

/* Makes later ids greater than this one. */
extern void catalog_reserve_index_id(int64 id);

/* Returns up to limit table names, in order, after the given one. */
extern List *catalog_row_names(const char *after, int limit);

#endif
