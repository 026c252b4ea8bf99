/*
 * Roles in the rows of our catalog that a restore loads.
 *
 * A dump has one COPY for each table, so a regrole that names a missing role
 * would lose every role's rows, Denies included.  The catalog has the type
 * role_ref instead, which reads such a name as 0.  The trigger
 * sift_restored_row then passes over that row alone.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/varlena.h"

#include "base/restored_roles.h"
#include "base/role.h"
#include "base/utility.h"

/* A dropped role prints as its OID, which here could be any other role's. */
Oid
restored_role_find(const char *text)
{
	List *names;
	Oid role;

	if (strcmp(text, "-") == 0)
		return InvalidOid;
	if (!SplitIdentifierString(pstrdup(text), '.', &names) ||
		list_length(names) != 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("invalid name syntax"));

	role = get_role_oid(linitial(names), true);
	if (!OidIsValid(role))
		ereport(WARNING, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("role \"%s\" does not exist", (char *) linitial(names)),
				errdetail("Its policies, access keys, grants on streams and "
						  "subscriptions are left out, and the policies that "
						  "it attached keep only their Denies."),
				errhint("To keep them, create the role and restore again."));
	return role;
}

/* Is it what --disable-triggers puts around such a table's rows? */
static bool
switches_sifting(const AlterTableStmt *statement)
{
	AlterTableType action;
	Oid relid;

	if (list_length(statement->cmds) != 1 || !superuser())
		return false;
	action = linitial_node(AlterTableCmd, statement->cmds)->subtype;
	if (action != AT_DisableTrigAll && action != AT_EnableTrigAll)
		return false;
	relid = RangeVarGetRelid(statement->relation, NoLock, true);
	return OidIsValid(relid) && relation_is_internal(relid) &&
		   OidIsValid(get_trigger_oid(relid, "sift_restored_row", true));
}

static void
around_utility(const Utility *utility)
{
	if (!IsA(utility->node, AlterTableStmt) ||
		!switches_sifting((AlterTableStmt *) utility->node))
		utility_run(utility);
}

void
restored_roles_init(void)
{
	utility_wrap(around_utility);
}
