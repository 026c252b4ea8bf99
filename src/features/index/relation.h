/* Creates and drops the relations of global indexes and item collections. */
#ifndef DYNAMO_INDEX_RELATION_H
#define DYNAMO_INDEX_RELATION_H

#include "core/table/index_definition.h"

/*
 * These take one of the table's queued indexes.  The caller checks privileges.
 * sharded says that the relation is going to be distributed.
 */
extern void index_relation_create(const Table *table,
								  const SecondaryIndex *index, bool sharded);
extern void index_relation_drop(const SecondaryIndex *index);

/* Tells the index task of a relation that a restore brings. */
extern void index_relation_register(const Table *table,
									const SecondaryIndex *index);

#endif
