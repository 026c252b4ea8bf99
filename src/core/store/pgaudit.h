/* Shows pgaudit the statements on items that it would otherwise miss. */
#ifndef DYNAMO_STORE_PGAUDIT_H
#define DYNAMO_STORE_PGAUDIT_H

#include "executor/spi.h"

#include "core/table/table.h"
#include "core/util/statement.h"

extern bool pgaudit_is_loaded(void);

/* Call this before a statement on the table, or on a global index of it. */
extern void pgaudit_announce(const Table *table, bool on_index,
							 SPIPlanPtr plan, const Arguments *arguments);

#endif
