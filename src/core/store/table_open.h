/* Opens a table, by name or ARN, for an operation on the whole of it. */
#ifndef DYNAMO_STORE_TABLE_OPEN_H
#define DYNAMO_STORE_TABLE_OPEN_H

#include "core/table/table.h"

/* Takes only a name, and keeps no lock. */
extern bool table_exists(Str name);

/* For someone who holds any privilege on it. */
extern Table *table_open_to_describe(Str parameter);

/* For its owner, who is checked before the lock is taken. */
extern Table *table_open_to_change(Str parameter, LOCKMODE lock);

/* The same for catalog_row_update(), which holds up no reader or writer. */
extern Table *table_open_to_edit(Str parameter);

#endif
