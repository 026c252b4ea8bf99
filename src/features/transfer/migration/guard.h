/* Keeps other writers out of a table that a migration is filling. */
#ifndef DYNAMO_TRANSFER_MIGRATION_GUARD_H
#define DYNAMO_TRANSFER_MIGRATION_GUARD_H

#include "core/table/table.h"

extern void migration_guard_init(void);

/* Lets the rest of this transaction write the table. */
extern void migration_guard_pass(const Table *table);

extern void migration_guard_require_pass(const Table *table);

/* Raises ResourceInUseException unless this transaction may write. */
static inline void
migration_guard_check(const Table *table)
{
	if (unlikely(table->migrating))
		migration_guard_require_pass(table);
}

#endif
