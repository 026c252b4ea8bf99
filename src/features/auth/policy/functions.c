/* The SQL functions for IAM policies. */
#include "postgres.h"

#include "core/request/arguments.h"
#include "features/auth/policy/attachments.h"

PG_FUNCTION_INFO_V1(dynamo_attach_policy);
PG_FUNCTION_INFO_V1(dynamo_detach_policy);
PG_FUNCTION_INFO_V1(dynamo_manages_policy);

Datum
dynamo_attach_policy(PG_FUNCTION_ARGS)
{
	Oid role = DatumGetObjectId(required_argument(fcinfo, 0));

	policy_attach(role, required_cstring(fcinfo, 1),
				  DatumGetJsonbP(required_argument(fcinfo, 2)));
	PG_RETURN_VOID();
}

Datum
dynamo_detach_policy(PG_FUNCTION_ARGS)
{
	Oid role = DatumGetObjectId(required_argument(fcinfo, 0));

	policy_detach(role, required_cstring(fcinfo, 1));
	PG_RETURN_VOID();
}

Datum
dynamo_manages_policy(PG_FUNCTION_ARGS)
{
	const Attachment *attachment =
		attachment_find(PG_GETARG_OID(0), cstring_argument(fcinfo, 1));

	PG_RETURN_BOOL(attachment && attachment_is_managed_by_user(attachment));
}
