/* Decides which partitions are to split. */
#ifndef DYNAMO_PARTITION_REQUEST_H
#define DYNAMO_PARTITION_REQUEST_H

#include "core/table/index_definition.h"

/*
 * Asks for a table, or its global index if index is set, to be split into at
 * least this many partitions, which is a power of two.  The caller checks
 * privileges.
 */
extern void split_request(const Table *table, const SecondaryIndex *index,
						  int partitions);

/*
 * Returns the partitioned relation of the index, or of the table if index is
 * NULL.
 */
extern Oid split_parent(const Table *table, const SecondaryIndex *index);

/*
 * Asks for a split of every partition in the database that has outgrown
 * dynamo.partition_size.
 */
extern void split_request_oversized(void);

#endif
