/* Opens a table, by name or ARN, for an operation on the whole of it. */
#ifndef DYNAMO_STORE_TABLE_OPEN_H
#define DYNAMO_STORE_TABLE_OPEN_H

#include "core/table/table.h"

/* Takes only a name, and keeps no lock. */
extern bool table_exists(Str name);

/* Opens the table for a user who holds any privilege on it. */
extern Table *table_open_to_describe(Str parameter);

/*
 * Opens the table for its owner.  Ownership is checked before lock is taken.
 */
extern Table *table_open_to_change(Str parameter, LOCKMODE lock);

/*
 * Opens the table for its owner to call catalog_row_update(), under a lock
 * that blocks no reader or writer.
 */
extern Table *table_open_to_edit(Str parameter);

#endif
