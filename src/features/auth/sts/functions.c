/* The SQL functions for sessions and web identities. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "core/item/binary.h"
#include "core/request/arguments.h"
#include "features/audit/calls.h"
#include "features/auth/sts/issuers.h"
#include "features/auth/sts/revocation.h"
#include "features/auth/sts/trusts.h"

PG_FUNCTION_INFO_V1(dynamo_session_tag);
PG_FUNCTION_INFO_V1(dynamo_revoke_sessions);
PG_FUNCTION_INFO_V1(dynamo_revoke_all_sessions);
PG_FUNCTION_INFO_V1(dynamo_add_issuer);
PG_FUNCTION_INFO_V1(dynamo_remove_issuer);
PG_FUNCTION_INFO_V1(dynamo_trust_web_identity);
PG_FUNCTION_INFO_V1(dynamo_distrust_web_identity);

/*
 * A row policy of a distributed table runs on the shard's node, which does not
 * have the session.  NULL there would silently hide items, or show them.
 */
Datum
dynamo_session_tag(PG_FUNCTION_ARGS)
{
	Str value = caller_tag(bytes_argument(fcinfo, 0));

	if (value.data != NULL)
		return bytes_to_datum(value);
	if (str_starts_with(str_from_cstring(application_name),
						STR("citus_internal")))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("session tags do not reach the shards of a "
					   "distributed table"),
				errhint("Use aws:PrincipalTag in an IAM policy."));
	PG_RETURN_NULL();
}

Datum
dynamo_revoke_sessions(PG_FUNCTION_ARGS)
{
	Oid role = DatumGetObjectId(required_argument(fcinfo, 0));
	const char *name = cstring_argument(fcinfo, 1);
	const char *key_id = cstring_argument(fcinfo, 2);

	revoke_sessions(role, name, key_id);
	audit_function("dynamo_revoke_sessions", NULL, "for_role",
				   GetUserNameFromId(role, true), "revoked_session", name,
				   "revoked_key_id", key_id, NULL);
	PG_RETURN_VOID();
}

Datum
dynamo_revoke_all_sessions(PG_FUNCTION_ARGS)
{
	revoke_all_sessions();
	audit_function("dynamo_revoke_all_sessions", NULL, NULL);
	PG_RETURN_VOID();
}

Datum
dynamo_add_issuer(PG_FUNCTION_ARGS)
{
	const char *url = required_cstring(fcinfo, 0);

	issuer_add(url, jsonb_argument(fcinfo, 1), cstring_argument(fcinfo, 2));
	audit_function("dynamo_add_issuer", NULL, "issuer", url, NULL);
	PG_RETURN_VOID();
}

Datum
dynamo_remove_issuer(PG_FUNCTION_ARGS)
{
	const char *url = required_cstring(fcinfo, 0);

	issuer_remove(url);
	audit_function("dynamo_remove_issuer", NULL, "issuer", url, NULL);
	PG_RETURN_VOID();
}

static Trust
trust_from_arguments(FunctionCallInfo fcinfo)
{
	return (Trust){DatumGetObjectId(required_argument(fcinfo, 0)),
				   required_cstring(fcinfo, 1), required_cstring(fcinfo, 2),
				   required_cstring(fcinfo, 3)};
}

static void
audit_trust(const char *function, const Trust *trust)
{
	audit_function(function, NULL, "for_role",
				   GetUserNameFromId(trust->role, true), "issuer",
				   trust->issuer, "audience", trust->audience, "subject",
				   trust->subject, "tags",
				   trust->tags ? json_to_cstring(trust->tags) : NULL, NULL);
}

Datum
dynamo_trust_web_identity(PG_FUNCTION_ARGS)
{
	Trust trust = trust_from_arguments(fcinfo);

	trust.tags = json_from_jsonb(DatumGetJsonbP(required_argument(fcinfo, 4)));
	trust_add(&trust);
	audit_trust("dynamo_trust_web_identity", &trust);
	PG_RETURN_VOID();
}

Datum
dynamo_distrust_web_identity(PG_FUNCTION_ARGS)
{
	Trust trust = trust_from_arguments(fcinfo);

	trust_remove(&trust);
	audit_trust("dynamo_distrust_web_identity", &trust);
	PG_RETURN_VOID();
}
