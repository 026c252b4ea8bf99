/* Keeps a restore from changing a table that it could not create. */
#ifndef DYNAMO_DUMP_KEEP_H
#define DYNAMO_DUMP_KEEP_H

#include "nodes/primnodes.h"

#include "core/table/table.h"

extern void keep_init(void);

/* The table, if the name stands for it or a part, and it keeps its items. */
extern const Table *keep_find(const RangeVar *name);

extern NORETURN void keep_refuse(const Table *table);

#endif
