/* The SQL functions for access keys. */
#include "postgres.h"

#include "commands/trigger.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/timestamp.h"

#include "core/request/arguments.h"
#include "features/audit/calls.h"
#include "features/auth/access_keys.h"
#include "features/auth/key_uses.h"
#include "features/auth/lockout.h"

PG_FUNCTION_INFO_V1(dynamo_create_access_key);
PG_FUNCTION_INFO_V1(dynamo_expire_access_key);
PG_FUNCTION_INFO_V1(dynamo_key_used_at);
PG_FUNCTION_INFO_V1(dynamo_revoke_access_key);
PG_FUNCTION_INFO_V1(dynamo_lockout);
PG_FUNCTION_INFO_V1(dynamo_invalidate_caches);

Datum
dynamo_create_access_key(PG_FUNCTION_ARGS)
{
	const char *id = cstring_argument(fcinfo, 1);
	const char *secret = cstring_argument(fcinfo, 2);
	TupleDesc columns;

	/*
	 * Leave all checks to access_key_create(), because only its errors keep
	 * the statement, and so a secret, out of the log.
	 */
	access_key_create(PG_ARGISNULL(0) ? InvalidOid : PG_GETARG_OID(0), &id,
					  &secret);
	audit_function("dynamo_create_access_key", NULL, "for_role",
				   GetUserNameFromId(PG_GETARG_OID(0), true), "issued_key_id",
				   id, NULL);
	if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return HeapTupleGetDatum(
		heap_form_tuple(columns,
						(Datum[]){CStringGetTextDatum(id),
								  CStringGetTextDatum(secret)},
						(bool[]){false, false}));
}

Datum
dynamo_expire_access_key(PG_FUNCTION_ARGS)
{
	const char *id = required_cstring(fcinfo, 0);
	TimestampTz expires_at = DatumGetTimestampTz(required_argument(fcinfo, 1));

	access_key_expire(id, expires_at);
	audit_function("dynamo_expire_access_key", NULL, "for_key_id", id,
				   "expires_at", pstrdup(timestamptz_to_str(expires_at)),
				   NULL);
	PG_RETURN_VOID();
}

/* Only a role that can see a key in the view knows when that was made. */
Datum
dynamo_key_used_at(PG_FUNCTION_ARGS)
{
	TimestampTz used_at = key_use_latest(cstring_argument(fcinfo, 0),
										 PG_GETARG_TIMESTAMPTZ(1));

	if (used_at == 0)
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(used_at);
}

Datum
dynamo_revoke_access_key(PG_FUNCTION_ARGS)
{
	const char *id = required_cstring(fcinfo, 0);

	access_key_revoke(id);
	audit_function("dynamo_revoke_access_key", NULL, "revoked_key_id", id,
				   NULL);
	PG_RETURN_VOID();
}

Datum
dynamo_lockout(PG_FUNCTION_ARGS)
{
	const char *reason = lockout_reason(&(Principals){
		.role = PG_ARGISNULL(0) ? InvalidOid : PG_GETARG_OID(0),
		.had_login = !PG_ARGISNULL(1) && PG_GETARG_BOOL(1),
		.creator = PG_ARGISNULL(2) ? InvalidOid : PG_GETARG_OID(2),
		.creator_had_login = !PG_ARGISNULL(3) && PG_GETARG_BOOL(3),
	});

	if (reason == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(reason));
}

/* A statement trigger, for a table whose rows some backends cache. */
Datum
dynamo_invalidate_caches(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "not called as a trigger");
	CacheInvalidateRelcache(((TriggerData *) fcinfo->context)->tg_relation);
	PG_RETURN_POINTER(NULL);
}
