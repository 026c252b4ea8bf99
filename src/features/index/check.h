/* Compares a global index with its table. */
#ifndef DYNAMO_INDEX_CHECK_H
#define DYNAMO_INDEX_CHECK_H

#include "core/table/index_definition.h"

typedef struct IndexReport
{
	int64 entries;	 /* rows in the index */
	int64 missing;	 /* items that lack their row */
	int64 different; /* rows with the wrong attributes */
	int64 extra;	 /* rows that belong to no item */
} IndexReport;

/* With repair, also queues the changes that put each fault right. */
extern IndexReport index_check(Table *table, const SecondaryIndex *index,
							   bool repair);

#endif
