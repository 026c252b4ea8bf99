/*
 * The shared settings that depend on each other, and so are applied together.
 *
 * A layout is an object with one part for the table's capacity and class, and
 * one for each global index.  Its parts may come from different regions.
 */
#ifndef DYNAMO_REGION_SYNC_LAYOUT_H
#define DYNAMO_REGION_SYNC_LAYOUT_H

#include "core/table/table.h"

/*
 * An index's part is named with this prefix and the index's name.  The part
 * also holds the types of the index's key attributes.
 */
#define INDEX_PART "Index "
#define TABLE_PART "Table"

extern Json *sync_layout_read(const Json *definition);

/* Makes the indexes fit the billing mode, alike in every region. */
extern void sync_layout_reconcile(Json *layout);

/* Returns the lock that applying the layout needs. */
extern LOCKMODE sync_layout_lock(const Table *table, const Json *layout);
extern void sync_layout_apply(Table *table, const Json *layout);

/*
 * Returns the members of a definition that never change: its key and local
 * indexes.
 */
extern Json *sync_layout_base(const Json *definition);

/* Gives a definition the layout, with indexes that have no id. */
extern void sync_layout_write(Json *definition, const Json *layout);

#endif
