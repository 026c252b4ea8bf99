/*
 * Stops an access key or a subscription when one of its roles is locked out.
 *
 * PostgreSQL looks at LOGIN and VALID UNTIL only as a client connects.  Keys
 * and subscriptions never connect, so each use of one is checked here.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "core/task/session.h"
#include "core/util/compat.h"
#include "features/auth/caller.h"
#include "features/auth/lockout.h"

typedef struct RoleState
{
	bool exists;
	bool can_log_in;
	bool has_expired;
} RoleState;

static RoleState
role_state(Oid role)
{
	HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(role));
	RoleState state = {.exists = HeapTupleIsValid(tuple)};
	bool never_expires;
	Datum valid_until;

	if (!state.exists)
		return state;
	valid_until = SysCacheGetAttr(AUTHOID, tuple, Anum_pg_authid_rolvaliduntil,
								  &never_expires);
	state.can_log_in = ((Form_pg_authid) GETSTRUCT(tuple))->rolcanlogin;
	state.has_expired = !never_expires && DatumGetTimestampTz(valid_until) <
											  GetCurrentTimestamp();
	ReleaseSysCache(tuple);
	return state;
}

/*
 * NOLOGIN counts only if the role once had LOGIN.  It is no lockout for a
 * group, or for a role made only to hold keys.
 */
static const char *
role_lockout(const char *subject, Oid role, bool had_login)
{
	RoleState state = role_state(role);

	if (!state.exists)
		return psprintf("%s has been dropped", subject);
	if (state.has_expired)
		return psprintf("%s is past its VALID UNTIL", subject);
	if (had_login && !state.can_log_in)
		return psprintf("%s has lost LOGIN", subject);
	return NULL;
}

const char *
lockout_reason(const Principals *principals)
{
	const char *reason = role_lockout("its role", principals->role,
									  principals->had_login);

	if (reason != NULL || !OidIsValid(principals->creator))
		return reason;
	reason = role_lockout("its creator", principals->creator,
						  principals->creator_had_login);
	if (reason == NULL &&
		!member_can_set_role(principals->creator, principals->role))
		return "its creator has left the role";
	return reason;
}

bool
lockout_role_has_login(Oid role)
{
	return role_state(role).can_log_in;
}

bool
lockout_allows_assuming(Oid member, Oid role, bool had_login)
{
	return role_lockout("the role", role, had_login) == NULL &&
		   member_can_set_role(member, role);
}

/*
 * Returns the member to record as the creator, or InvalidOid.  A member who
 * acts as the role keeps the secret or chooses the subscriber, so the key or
 * subscription must stop when the member goes.  A superuser acts for the
 * installation, as in a GRANT.
 */
static Oid
creator_for(Oid role)
{
	Oid user = session_responsible_user();

	if (user == role || superuser_arg(user) ||
		(role != GetUserId() && superuser()) ||
		!member_can_set_role(user, role))
		return InvalidOid;
	return user;
}

/*
 * Returns why this session is locked out, or NULL.  A session outlives both
 * its role's LOGIN and its right to its SET ROLE.
 */
static const char *
session_lockout(void)
{
	const char *reason;

	/* A background worker has no client, and never logged in. */
	if (MyProcPort == NULL)
		return NULL;
	reason = role_lockout("the role that logged in", GetAuthenticatedUserId(),
						  true);
	if (reason == NULL &&
		!member_can_set_role(GetSessionUserId(), GetOuterUserId()))
		return "its user has left the role that it has set";
	return reason;
}

Principals
lockout_new_principals(Oid role)
{
	Oid creator = creator_for(role);
	Principals principals = {role, role_state(role).can_log_in, creator,
							 role_state(creator).can_log_in};

	/*
	 * The session is checked last, so that the check sees any lockout that the
	 * principals reflect.
	 */
	const char *reason = session_lockout();

	/* The statement may hold a secret, so it stays out of the log. */
	if (reason != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("this session is locked out: %s", reason),
				errhidestmt(true), errhidecontext(true));

	/*
	 * A member could otherwise have a trigger, fired by a job, make a key or a
	 * subscription that has no creator.
	 */
	if (session_is_unattributed() && !superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("a trigger in background work cannot make an access "
					   "key or a subscription"),
				errhint("Make it in a session, or in a subscription's "
						"function."),
				errhidestmt(true), errhidecontext(true));

	/* Either would outlast the session, and be free of its policies. */
	if (caller_session() != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("a request with temporary credentials cannot make an "
					   "access key or a subscription"),
				errhidestmt(true), errhidecontext(true));
	return principals;
}

void
lockout_add_creator(Arguments *arguments, const Principals *principals)
{
	bool has_none = !OidIsValid(principals->creator);

	arguments->nulls[arguments->count] = has_none;
	argument_add(arguments, REGROLEOID, ObjectIdGetDatum(principals->creator));
	arguments->nulls[arguments->count] = has_none;
	argument_add(arguments, BOOLOID,
				 BoolGetDatum(principals->creator_had_login));
}
