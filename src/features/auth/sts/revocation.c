/*
 * Ends sessions before they expire.
 *
 * Issuing a session stores nothing, so a revocation is a rule: it covers the
 * matching sessions that were issued before it.  A token lists the credentials
 * that it came from, with their times, so assuming a role again is no escape.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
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

static void
add_text(ArrayBuildState *texts, const char *text)
{
	accumArrayResult(texts, text ? CStringGetTextDatum(text) : (Datum) 0,
					 text == NULL, TEXTOID, CurrentMemoryContext);
}

/* Does a rule that is later than this link match the chain up to it? */
static bool
link_is_revoked(const ChainLink *first, const ChainLink *last)
{
	ArrayBuildState *roles = initArrayResult(OIDOID, CurrentMemoryContext,
											 true);
	ArrayBuildState *names = initArrayResult(TEXTOID, CurrentMemoryContext,
											 true);
	ArrayBuildState *ids = initArrayResult(TEXTOID, CurrentMemoryContext,
										   true);
	Arguments arguments = {0};

	for (const ChainLink *link = first; link <= last; link++)
	{
		accumArrayResult(roles, ObjectIdGetDatum(link->role), false, OIDOID,
						 CurrentMemoryContext);
		add_text(names, link->name);
		add_text(ids, link->key_id);
	}
	argument_add_array(&arguments, roles);
	argument_add_array(&arguments, names);
	argument_add_array(&arguments, ids);
	argument_add(&arguments, TIMESTAMPTZOID,
				 TimestampTzGetDatum(last->issued_at));
	return statement_run_internal(
			   "SELECT FROM dynamo_internal.session_revocations "
			   "WHERE role = ANY ($1) AND revoked_at >= $4 "
			   "AND (name IS NULL OR name = ANY ($2)) "
			   "AND (key_id IS NULL OR key_id = ANY ($3)) LIMIT 1",
			   &arguments, NULL, NULL) > 0;
}

bool
revocation_covers(const SessionClaims *claims, TimestampTz latest)
{
	for (const ChainLink *link = claims_first_session(claims);
		 link <= claims_last_link(claims); link++)
	{
		if (link->issued_at <= latest && link_is_revoked(claims->links, link))
			return true;
	}
	return false;
}

/* Nothing records a session's id, so only its form can be checked. */
static void
check_filters(const char *name, const char *key_id)
{
	Str id = str_from_cstring(key_id ? key_id : "");

	if (name != NULL && strlen(name) > SESSION_NAME_MAX)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a session's name has at most %d bytes",
					   SESSION_NAME_MAX));
	if (key_id != NULL && access_key_find(id) == NULL &&
		!(id.len == GENERATED_ID_LENGTH &&
		  str_starts_with(id, STR(SESSION_ID_PREFIX))))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg(
				"access_key_id is neither an access key's nor a session's"));
}

void
revoke_sessions(Oid role, const char *name, const char *key_id)
{
	Arguments arguments = {0};
	const char *role_name = GetUserNameFromId(role, false);

	if (!member_can_set_role(GetUserId(), role))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be able to SET ROLE \"%s\" to revoke its "
					   "sessions",
					   role_name));
	PreventCommandIfReadOnly("dynamo_revoke_sessions()");
	check_filters(name, key_id);

	argument_add(&arguments, OIDOID, ObjectIdGetDatum(role));
	argument_add_text(&arguments, name);
	argument_add_text(&arguments, key_id);
	statement_run_internal("INSERT INTO dynamo_internal.session_revocations "
						   "VALUES (DEFAULT, $1, $2, $3, clock_timestamp())",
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
	PreventCommandIfReadOnly("dynamo_revoke_all_sessions()");

	/* An update, unlike a delete, also reaches a concurrent call's key. */
	if (statement_run_internal("UPDATE dynamo_internal.session_key "
							   "SET secret = DEFAULT",
							   NULL, NULL, NULL) == 0)
		statement_run_internal("INSERT INTO dynamo_internal.session_key "
							   "DEFAULT VALUES",
							   NULL, NULL, NULL);
}
