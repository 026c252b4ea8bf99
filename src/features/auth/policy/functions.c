/* The SQL functions for IAM policies. */
#include "postgres.h"

#include "miscadmin.h"

#include "core/request/arguments.h"
#include "features/audit/calls.h"
#include "features/auth/policy/attachments.h"

PG_FUNCTION_INFO_V1(dynamo_attach_policy);
PG_FUNCTION_INFO_V1(dynamo_detach_policy);
PG_FUNCTION_INFO_V1(dynamo_manages_policy);

static void
audit_change(const char *function, Oid role, const char *name)
{
	audit_function(function, NULL, "for_role", GetUserNameFromId(role, true),
				   "policy", name, NULL);
}

Datum
dynamo_attach_policy(PG_FUNCTION_ARGS)
{
	Oid role = DatumGetObjectId(required_argument(fcinfo, 0));
	const char *name = required_cstring(fcinfo, 1);

	policy_attach(role, name, DatumGetJsonbP(required_argument(fcinfo, 2)));
	audit_change("dynamo_attach_policy", role, name);
	PG_RETURN_VOID();
}

Datum
dynamo_detach_policy(PG_FUNCTION_ARGS)
{
	Oid role = DatumGetObjectId(required_argument(fcinfo, 0));
	const char *name = required_cstring(fcinfo, 1);

	policy_detach(role, name);
	audit_change("dynamo_detach_policy", role, name);
	PG_RETURN_VOID();
}

Datum
dynamo_manages_policy(PG_FUNCTION_ARGS)
{
	const Attachment *attachment =
		attachment_find(PG_GETARG_OID(0), cstring_argument(fcinfo, 1));

	PG_RETURN_BOOL(attachment && attachment_is_managed_by_user(attachment));
}
