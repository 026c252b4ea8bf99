/* Attributes that a read names, and that its index does not project. */
#ifndef DYNAMO_API_QUERY_UNPROJECTED_H
#define DYNAMO_API_QUERY_UNPROJECTED_H

#include "core/expr/expressions.h"
#include "core/table/index_definition.h"

/* Returns those of the attributes that the index lacks.  Both hold Str *. */
extern List *unprojected_among(const SecondaryIndex *index,
							   const List *attributes);

/* These refuse an expression, which may be NULL, that names any. */
extern void unprojected_check_projection(const SecondaryIndex *index,
										 const Projection *projection);
extern void unprojected_check_filter(const SecondaryIndex *index,
									 const Condition *filter);

#endif
