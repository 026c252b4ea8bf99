/* Keeps a restore from changing a table that it could not create. */
#ifndef DYNAMO_DUMP_KEEP_H
#define DYNAMO_DUMP_KEEP_H

#include "nodes/primnodes.h"

#include "core/table/table.h"

extern void keep_init(void);

/*
 * Returns the table that the name, or the part with that name, belongs to, if
 * a restore must leave that table as it is.  Otherwise returns NULL.
 */
extern const Table *keep_find(const RangeVar *name);

extern NORETURN void keep_refuse(const Table *table);

#endif
