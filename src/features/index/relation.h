/* Creates and drops the relations of global indexes and item collections. */
#ifndef DYNAMO_INDEX_RELATION_H
#define DYNAMO_INDEX_RELATION_H

#include "core/table/index_definition.h"

/*
 * The index must be one of table->queued_indexes.  The caller checks
 * privileges.  "sharded" says that the relation is going to be distributed.
 */
extern void index_relation_create(const Table *table,
								  const SecondaryIndex *index, bool sharded);
extern void index_relation_drop(const SecondaryIndex *index);

/*
 * Records the index's relation where the index task looks for it.  A restore
 * calls this directly, for a relation that the dump has created.
 */
extern void index_relation_register(const Table *table,
									const SecondaryIndex *index);

#endif
