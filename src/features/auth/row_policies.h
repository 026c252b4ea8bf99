/* A table's row-level security policies, as they apply to the current user. */
#ifndef DYNAMO_AUTH_ROW_POLICIES_H
#define DYNAMO_AUTH_ROW_POLICIES_H

#include "fmgr.h"

#include "core/table/table.h"

extern void row_policies_init(void);

/* Is this call of a function written in a row policy, of any table? */
extern bool row_policy_is_caller(const FmgrInfo *function);

/*
 * Returns copies of the conditions of the permissive SELECT policies, or of
 * the restrictive ones.  The table must be locked.
 */
extern List *row_policy_conditions(const Table *table, bool permissive);

/*
 * Call this for a role that only an IAM policy admits.  It refuses the role if
 * row-level security applies and no row policy could show it a row, so that
 * the role does not take the table for an empty one.
 */
extern void row_policy_require(const Table *table);

#endif
