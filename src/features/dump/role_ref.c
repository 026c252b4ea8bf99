/*
 * The input function of the type dynamo_internal.role_ref.
 *
 * A dump has one COPY for each table, so a regrole that names a missing role
 * would lose every role's rows, Denies included.  The catalog has the type
 * role_ref instead, which reads such a name as 0.  The trigger
 * sift_restored_row then passes over that row alone.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/acl.h"
#include "utils/varlena.h"

PG_FUNCTION_INFO_V1(dynamo_role_ref_in);

/*
 * Unlike regrole, this does not read a number as an OID.  A dropped role
 * prints as its OID, which could be another role's on this server.
 */
Datum
dynamo_role_ref_in(PG_FUNCTION_ARGS)
{
	const char *text = PG_GETARG_CSTRING(0);
	List *names;
	Oid role;

	if (strcmp(text, "-") == 0)
		PG_RETURN_OID(InvalidOid);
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
	PG_RETURN_OID(role);
}
