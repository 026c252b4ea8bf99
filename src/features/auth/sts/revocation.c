/*
 * Ends sessions before they expire.
 *
 * Issuing a session stores nothing, so a revocation is a rule: it covers the
 * matching sessions that were issued before it.  A token lists the credentials
 * that it came from, with their times, so assuming a role again is no escape.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/timestamp.h"

#include "core/util/statement.h"
#include "features/auth/access_keys.h"
#include "features/auth/sts/revocation.h"
#include "features/auth/sts/sessions.h"

/* The second half allows for a clock that has been set back. */
#define KEPT_SECONDS (2 * SESSION_MAX_SECONDS)

TimestampTz
revocation_latest(void)
{
	TimestampTz latest = 0;

	statement_run_internal("SELECT revoked_at "
						   "FROM dynamo_internal.session_revocations "
						   "ORDER BY revoked_at DESC LIMIT 1",
						   NULL, collect_int64, &latest);
	return latest;
}

static Arguments
link_arguments(Oid role, const char *name, const char *key_id,
			   TimestampTz time)
{
	Arguments arguments = {0};

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(role));
	argument_add_text(&arguments, name);
	argument_add_text(&arguments, key_id);
	argument_add(&arguments, TIMESTAMPTZOID, TimestampTzGetDatum(time));
	return arguments;
}

static bool
link_is_revoked(const ChainLink *link, TimestampTz issued_at)
{
	Arguments arguments = link_arguments(link->role, link->name, link->key_id,
										 issued_at);

	return statement_run_internal(
			   "SELECT FROM dynamo_internal.session_revocations "
			   "WHERE role = $1 AND revoked_at >= $4 "
			   "AND (name IS NULL OR name = $2) "
			   "AND (key_id IS NULL OR key_id = $3) LIMIT 1",
			   &arguments, NULL, NULL) > 0;
}

bool
revocation_covers(const SessionClaims *claims, TimestampTz latest)
{
	for (int i = 0; i < claims->link_count; i++)
	{
		/* An access key stays good, so the time is that of its session. */
		bool is_key = i == 0 && claims->trust_id == NULL;
		TimestampTz issued_at = claims->links[is_key ? 1 : i].issued_at;

		if (issued_at <= latest &&
			link_is_revoked(&claims->links[i], issued_at))
			return true;
	}
	return false;
}

void
revoke_sessions(Oid role, const char *name, const char *key_id)
{
	Arguments arguments = link_arguments(role, name, key_id,
										 GetCurrentTimestamp());
	const char *role_name = GetUserNameFromId(role, false);

	if (!member_can_set_role(GetUserId(), role))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be able to SET ROLE \"%s\" to revoke its "
					   "sessions",
					   role_name));
	if ((name != NULL && strlen(name) > SESSION_NAME_MAX) ||
		(key_id != NULL && strlen(key_id) > KEY_ID_MAX_LENGTH))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("a session's name has at most %d bytes, and a key's id %d",
				   SESSION_NAME_MAX, KEY_ID_MAX_LENGTH));
	statement_run_internal("INSERT INTO dynamo_internal.session_revocations "
						   "VALUES (DEFAULT, $1, $2, $3, $4)",
						   &arguments, NULL, NULL);
	statement_run_internal(
		psprintf("DELETE FROM dynamo_internal.session_revocations WHERE id IN "
				 "(SELECT id FROM dynamo_internal.session_revocations "
				 "WHERE revoked_at < now() - interval '%d seconds' "
				 "FOR UPDATE SKIP LOCKED)",
				 KEPT_SECONDS),
		NULL, NULL, NULL);
}

void
revoke_all_sessions(void)
{
	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a superuser may revoke all sessions"));

	/* An update, unlike a delete, also reaches a concurrent call's key. */
	if (statement_run_internal("UPDATE dynamo_internal.session_key "
							   "SET secret = DEFAULT",
							   NULL, NULL, NULL) == 0)
		statement_run_internal("INSERT INTO dynamo_internal.session_key "
							   "DEFAULT VALUES",
							   NULL, NULL, NULL);
}
