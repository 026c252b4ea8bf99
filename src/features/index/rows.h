/*
 * The rows of a global index, and the items that they come from.
 *
 * Call these functions only inside role_enter() of the table's owner.  The
 * reads use the active snapshot, so that several can see one moment.
 */
#ifndef DYNAMO_INDEX_ROWS_H
#define DYNAMO_INDEX_ROWS_H

#include "core/table/index_entry.h"

/*
 * The key holds the table's key attributes.  Each function returns NULL if
 * there is no such row.
 */
extern const Jsonb *index_fetch_item(Table *table, const Jsonb *key);
extern const Jsonb *index_fetch_row(Table *table, const SecondaryIndex *index,
									const Location *location);

extern void index_put_row(Table *table, const SecondaryIndex *index,
						  const Location *location, const Jsonb *item);
extern void index_delete_row(Table *table, const SecondaryIndex *index,
							 const Location *location);

/* Deletes the row, and returns what it held, or NULL. */
extern const Jsonb *index_take_row(Table *table, const SecondaryIndex *index,
								   const Location *location);

/*
 * Returns the key of the item that an index row names, or NULL if the row is
 * damaged.
 */
extern const Jsonb *index_row_key(const Table *table, const Jsonb *entry);

#endif
