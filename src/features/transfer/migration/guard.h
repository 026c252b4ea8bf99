/* Keeps other writers out of a table that a migration is filling. */
#ifndef DYNAMO_TRANSFER_MIGRATION_GUARD_H
#define DYNAMO_TRANSFER_MIGRATION_GUARD_H

#include "core/table/table.h"

/* Raises ResourceInUseException unless this transaction may write. */
extern void migration_guard_check(const Table *table);

#endif
