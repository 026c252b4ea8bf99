/* Session policies, which narrow what temporary credentials may do. */
#include "postgres.h"

#include "features/auth/policy/document.h"
#include "features/auth/policy/session_policy.h"

struct SessionPolicy
{
	List *statements; /* NIL if all are about other services */
};

SessionPolicy *
session_policy_parse(Str document)
{
	SessionPolicy *policy = palloc(sizeof(SessionPolicy));

	policy->statements = document_parse(document_read(document),
										POLICY_SESSION);
	return policy;
}

const List *
session_policies(void)
{
	const RoleSession *session = context_session();

	return session ? session->policies : NIL;
}

const List *
session_policy_statements(const SessionPolicy *policy)
{
	return policy->statements;
}
