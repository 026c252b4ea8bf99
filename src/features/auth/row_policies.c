/* A table's row-level security policies, as they apply to the current user. */
#include "postgres.h"

#include "access/table.h"
#include "access/transam.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rowsecurity.h"
#include "utils/acl.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "core/util/exception.h"
#include "features/auth/row_policies.h"

/*
 * This value of FuncExpr.funcformat marks a call as part of a policy.  The
 * field reaches parallel workers, and equal() ignores it, so the call still
 * matches an index.  PostgreSQL gives the value a meaning only for its own
 * functions.
 */
#define POLICY_CALL COERCE_SQL_SYNTAX

static row_security_policy_hook_type next_policies;

static bool
mark_calls(Node *node, void *unused)
{
	FuncExpr *call = (FuncExpr *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, mark_calls, NULL, 0);
	if (IsA(node, FuncExpr) && call->funcid >= FirstNormalObjectId &&
		call->funcformat == COERCE_EXPLICIT_CALL)
		call->funcformat = POLICY_CALL;
	return expression_tree_walker(node, mark_calls, NULL);
}

/* Returns the relation cache's own policies, with their calls marked. */
static List *
marked_policies(Relation relation)
{
	List *policies = relation->rd_rsdesc ? relation->rd_rsdesc->policies : NIL;
	ListCell *cell;

	foreach(cell, policies)
	{
		const RowSecurityPolicy *policy = lfirst(cell);

		mark_calls((Node *) policy->qual, NULL);
		mark_calls((Node *) policy->with_check_qual, NULL);
	}
	return policies;
}

/*
 * The rewriter copies the policies' conditions after it has called this hook,
 * so the copies have the marks.
 */
static List *
on_policies(CmdType command, Relation relation)
{
	(void) marked_policies(relation);
	return next_policies != NULL ? next_policies(command, relation) : NIL;
}

void
row_policies_init(void)
{
	next_policies = row_security_policy_hook_restrictive;
	row_security_policy_hook_restrictive = on_policies;
}

bool
row_policy_is_caller(const FmgrInfo *function)
{
	const FuncExpr *call = (const FuncExpr *) function->fn_expr;

	return call != NULL && IsA(call, FuncExpr) &&
		   call->funcformat == POLICY_CALL;
}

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
	List *policies = marked_policies(relation);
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
