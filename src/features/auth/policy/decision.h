/* Decides whether policies allow or deny one access. */
#ifndef DYNAMO_POLICY_DECISION_H
#define DYNAMO_POLICY_DECISION_H

#include "core/table/definition.h"
#include "core/table/table.h"
#include "features/auth/policy/conditions.h"
#include "features/auth/policy/resource_policy.h"

typedef struct Access
{
	const char *action;

	/* If table_name.data is NULL, the access may be to any table. */
	Str table_name;
	const char *part; /* as in an ARN: "index/NAME"; NULL for the table */
	Oid owner;		  /* InvalidOid if there is no such table */
	Str table_id;
	const List *resource_policies; /* of the table and its streams */

	ConditionContext context;
	bool keyed_otherwise; /* its leading keys are not the table's */
} Access;

/* Has the current user an attached policy or a session policy? */
extern bool user_has_policies(void);

/*
 * This is quick.  If it returns false, there is no need to call the functions
 * below.
 */
static inline bool
policies_may_govern(const Table *table)
{
	return table->has_resource_policies || user_has_policies();
}

/* This takes no lock.  The table need not exist. */
extern bool name_has_resource_policies(Str table_name);

extern Access access_to_table(const char *action, const Table *table);

/*
 * Gives the access the table's tags and resource policies.  For a deleted
 * table, table is NULL, and definition is what its stream has kept.
 */
extern void access_set_resource(Access *access, const Table *table,
								const Json *definition);

/* The table need not exist. */
extern Access access_to_name(const char *action, Str table_name);

/*
 * Raises AccessDeniedException for a Deny.  Returns true if an Allow covers
 * the access.
 */
extern bool policy_admits(const Access *access);

/* Would this policy, which is not yet stored, deny the current user? */
extern bool policy_would_deny(const ResourcePolicy *policy,
							  const Access *access);

/* Raises the error for an access that neither a policy nor a grant admits. */
extern NORETURN void policy_none_admits(const Access *access);

/*
 * Raises an error if a Deny covers the action.  This is for work outside the
 * API's operations that reads or writes a whole table.
 */
extern void policy_check_denial(const char *action, Str table_name);

#endif
