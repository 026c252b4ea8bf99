/* How much a table holds, at a cost that hardly grows with it. */
#ifndef DYNAMO_STORE_ESTIMATE_H
#define DYNAMO_STORE_ESTIMATE_H

#include "core/table/index_definition.h"

typedef struct Estimate
{
	int64 items;
	int64 bytes; /* by DynamoDB's rule */
} Estimate;

typedef struct TableEstimate
{
	Estimate table;
	Estimate indexes[MAX_INDEXES]; /* by number */
	bool unknown;				   /* see journal_shuts_out() */
} TableEstimate;

/*
 * The result is exact for a small table, and a recent sample for a large one.
 */
extern TableEstimate estimate_table(Table *table);

/*
 * Returns the size of the table's files, without indexes.  Citus refuses this
 * once the transaction has written to a node.
 */
extern int64 estimate_disk_bytes(const Table *table);

/* Adds ItemCount and the size to a description.  The estimate may be NULL. */
extern void estimate_describe(Json *description, const char *bytes_member,
							  const Estimate *estimate);

#endif
