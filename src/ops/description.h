/* What the operations on whole tables share. */
#ifndef DYNAMO_DESCRIPTION_H
#define DYNAMO_DESCRIPTION_H

#include "catalog/table.h"

/* Keeps no lock. */
extern bool table_exists(Str name);

/*
 * Opens a table, by name or ARN, for someone who holds any privilege on it.
 */
extern Table *table_open_to_describe(Str parameter);

/* The same for its owner, who is checked before the lock is taken. */
extern Table *table_open_to_change(Str parameter, LOCKMODE lock);

/* The same for catalog_row_update(), which holds up no reader or writer. */
extern Table *table_open_to_edit(Str parameter);

/* DynamoDB's TableDescription. */
extern Json *table_description(Table *table, const char *status);
extern Json *new_table_description(Table *table);

#endif
