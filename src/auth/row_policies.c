/* A table's row-level security policies, as they apply to the current user. */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "rewrite/rowsecurity.h"
#include "utils/acl.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "auth/row_policies.h"
#include "base/exception.h"

static bool
policy_applies(const RowSecurityPolicy *policy)
{
	const Oid *roles = (const Oid *) ARR_DATA_PTR(policy->roles);

	if (policy->qual == NULL ||
		(policy->polcmd != '*' && policy->polcmd != ACL_SELECT_CHR))
		return false;
	for (int i = 0; i < ARR_DIMS(policy->roles)[0]; i++)
	{
		if (roles[i] == ACL_ID_PUBLIC ||
			has_privs_of_role(GetUserId(), roles[i]))
			return true;
	}
	return false;
}

List *
row_policy_conditions(const Table *table, bool permissive)
{
	Relation relation = table_open(table->relid, NoLock);
	List *policies = relation->rd_rsdesc ? relation->rd_rsdesc->policies : NIL;
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, policies)
	{
		const RowSecurityPolicy *policy = lfirst(cell);

		if (policy->permissive == permissive && policy_applies(policy))
			conditions = lappend(conditions, copyObjectImpl(policy->qual));
	}
	table_close(relation, NoLock);
	return conditions;
}

void
row_policy_require(const Table *table)
{
	if (table->has_policies &&
		check_enable_rls(table->relid, InvalidOid, true) == RLS_ENABLED &&
		row_policy_conditions(table, true) == NIL)
		ereport(ERROR,
				errexception(EXC_ACCESS_DENIED,
							 "Table %s has row-level security, and no row "
							 "policy lets role %s read it",
							 table->name,
							 GetUserNameFromId(GetUserId(), false)),
				errhint("An IAM policy does not lift row-level security. Name "
						"the role in CREATE POLICY."));
}
