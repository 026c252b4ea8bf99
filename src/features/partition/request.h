/* Decides which partitions are to split. */
#ifndef DYNAMO_PARTITION_REQUEST_H
#define DYNAMO_PARTITION_REQUEST_H

#include "core/table/index_definition.h"

/*
 * Has a table, or else its global index, split until it has this many
 * partitions at least: a power of two.  The caller checks privileges.
 */
extern void split_request(const Table *table, const SecondaryIndex *index,
						  int partitions);

/* The relation whose partitions those are. */
extern Oid split_parent(const Table *table, const SecondaryIndex *index);

/* For every partition in the database that has outgrown the setting. */
extern void split_request_oversized(void);

#endif
