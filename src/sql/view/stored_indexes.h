/* Users' indexes on the accessors that leave strings as they are stored. */
#ifndef DYNAMO_SQL_VIEW_STORED_INDEXES_H
#define DYNAMO_SQL_VIEW_STORED_INDEXES_H

#include "nodes/pathnodes.h"

/* Returns a table's valid indexes, as Relations that the caller must close. */
extern List *open_indexes(const PlannerInfo *root, int table_number);

extern bool has_stored_index(const PlannerInfo *root, const RelOptInfo *table,
							 bool is_parent);

/*
 * Returns the stored form of an accessor's call, if an index has that form and
 * none has the true one.  Otherwise returns NULL.
 */
extern Expr *indexed_stored_form(const PlannerInfo *root, Node *expression);

extern void stored_indexes_init(void);

#endif
