/*
 * Decides whether the current user's policies let it assume a role.
 *
 * Roles are not a table owner's business, so of the attached policies only a
 * superuser's count.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/inval.h"

#include "core/util/role.h"
#include "features/auth/policy/assume.h"
#include "features/auth/policy/attachments.h"
#include "features/auth/policy/conditions.h"
#include "features/auth/policy/document.h"
#include "features/auth/policy/session_policy.h"

typedef struct Assumption
{
	const char *role_name;
	ConditionContext context;
} Assumption;

static Verdict
judge(const List *statements, StsAction action, const Assumption *assumption)
{
	Verdict verdict = VERDICT_SILENT;
	const ListCell *cell;

	foreach(cell, statements)
	{
		const PolicyStatement *statement = lfirst(cell);

		if ((statement->sts_actions & 1 << action) != 0 &&
			statement_covers_role(statement, assumption->role_name,
								  &assumption->context) &&
			conditions_hold(statement->conditions, &assumption->context,
							statement->denies))
		{
			if (statement->denies)
				return VERDICT_DENY;
			verdict = VERDICT_ALLOW;
		}
	}
	return verdict;
}

static bool
is_permitted(StsAction action, const Assumption *assumption, bool needs_allow)
{
	const List *attachments = attachments_of_user();
	const List *narrowing = session_policies();
	bool allowed = !needs_allow || superuser();
	const ListCell *cell;

	foreach(cell, attachments)
	{
		const Attachment *attachment = lfirst(cell);
		Verdict verdict = attachment->tables != NULL ?
							  VERDICT_SILENT :
							  judge(attachment->statements, action,
									assumption);

		if (verdict == VERDICT_DENY)
			return false;
		allowed |= verdict == VERDICT_ALLOW;
	}
	foreach(cell, narrowing)
	{
		Verdict verdict = judge(session_policy_statements(lfirst(cell)),
								action, assumption);

		if (needs_allow ? verdict != VERDICT_ALLOW : verdict == VERDICT_DENY)
			return false;
	}
	return allowed;
}

/* Otherwise a member could get around its Deny through a role in between. */
static bool
is_denied_earlier(const List *roles, const Assumption *assumption)
{
	bool is_denied = false;

	for (int i = 0; i < list_length(roles) && !is_denied; i++)
	{
		RoleSwitch outer = role_enter(list_nth_oid(roles, i));

		is_denied = !is_permitted(STS_ASSUME_ROLE, assumption, false);
		role_leave(outer);
	}
	return is_denied;
}

const char *
policy_assume_refusal(const AssumeRequest *request)
{
	Assumption assumption = {request->role_name};
	ConditionContext *context = &assumption.context;

	context_add_cstring(context, CONTEXT_ROLE_SESSION_NAME,
						request->session_name);
	if (request->external_id != NULL)
		context_add_cstring(context, CONTEXT_EXTERNAL_ID,
							request->external_id);
	context_set_request_tags(context, request->tags);

	AcceptInvalidationMessages();
	if (!is_permitted(STS_ASSUME_ROLE, &assumption, false) ||
		is_denied_earlier(request->earlier_roles, &assumption))
		return "sts:AssumeRole";
	if (context->named[CONTEXT_TAG_KEYS] != NIL &&
		!is_permitted(STS_TAG_SESSION, &assumption, true))
		return "sts:TagSession";
	return NULL;
}
