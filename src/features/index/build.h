/* Fills a table's global indexes and item collection sizes from its items. */
#ifndef DYNAMO_INDEX_BUILD_H
#define DYNAMO_INDEX_BUILD_H

#include "core/table/table.h"

/*
 * Replaces the contents of the table's global indexes and item collection
 * sizes, and clears their queued changes.  The caller keeps out the table's
 * writers.  The indexes' relations need no primary keys yet.
 */
extern void index_build_all(Table *table);

#endif
