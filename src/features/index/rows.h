/*
 * The rows of a global index, and the items that they come from.
 *
 * Call these only inside role_enter() of the table's owner.  The reads use the
 * active snapshot, so that several can see one moment.
 */
#ifndef DYNAMO_INDEX_ROWS_H
#define DYNAMO_INDEX_ROWS_H

#include "core/table/index_entry.h"

/* key holds the table's key attributes.  Each gives NULL if there is none. */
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

/* The key of the item that a row names.  NULL if the row is damaged. */
extern const Jsonb *index_row_key(const Table *table, const Jsonb *entry);

#endif
