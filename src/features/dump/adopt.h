/* Takes a table's definition from a dump. */
#ifndef DYNAMO_DUMP_ADOPT_H
#define DYNAMO_DUMP_ADOPT_H

#include "utils/jsonb.h"

extern void adopt_init(void);

/*
 * Takes in a dumped row of dynamo_internal.tables.  A bad row only causes a
 * warning.
 */
extern void adopt_catalog_row(const char *name, const Jsonb *definition);

#endif
