/* Which indexes a SELECT can read, and which of their attributes. */
#ifndef DYNAMO_API_PARTIQL_INDEX_H
#define DYNAMO_API_PARTIQL_INDEX_H

#include "core/expr/expressions.h"
#include "core/table/index_definition.h"

/* Refuses an index that is missing, or that PartiQL cannot read. */
extern const SecondaryIndex *partiql_index_require(const Table *table,
												   Str name);

/* Refuses what a global index cannot give.  The projection may be NULL. */
extern void partiql_index_check_read(const SecondaryIndex *index,
									 const Projection *projection,
									 bool consistent);

#endif
