/*
 * Decides whether the current user's policies allow or deny one access.
 *
 * As in IAM, any Deny wins over every Allow.  But a grant on a table covers
 * all that is derived from it, so a Deny on the table does too.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/inval.h"

#include "core/request/table_name.h"
#include "core/util/exception.h"
#include "features/auth/policy/attachments.h"
#include "features/auth/policy/decision.h"
#include "features/auth/policy/document.h"
#include "core/messages/access.h"

bool
user_has_policies(void)
{
	return attachments_of_user() != NIL;
}

Access
access_to_table(const char *action, const Table *table)
{
	return (Access){action, str_from_cstring(table->name), NULL, table->owner,
					json_get(table->definition, "TableId")->text};
}

Access
access_to_name(const char *action, Str table_name)
{
	const Table *table = catalog_find(table_name, AccessShareLock);
	Access access;

	if (table == NULL)
		return (Access){action, table_name, .table_id = STR("")};

	/*
	 * Release the lock, since two operations that both went on to take a
	 * stronger one would deadlock.
	 */
	access = access_to_table(action, table);
	UnlockRelationOid(table->relid, AccessShareLock);
	return access;
}

/* Returns the part of the resource's ARN that follows "table/". */
static char *
path_of(const Access *access)
{
	if (access->table_name.data == NULL)
		return pstrdup("*");
	return psprintf("%.*s%s%s", STR_ARG(access->table_name),
					access->part ? "/" : "", access->part ? access->part : "");
}

static NORETURN void
refuse(const Access *access, const char *reason)
{
	exception_raise(EXC_ACCESS_DENIED, MSG_NOT_AUTHORIZED, ACCOUNT_ID,
					GetUserNameFromId(GetUserId(), false), access->action,
					table_arn(path_of(access)), reason);
}

void
policy_none_admits(const Access *access)
{
	refuse(access, psprintf("because no identity-based policy allows the "
							"dynamodb:%s action",
							access->action));
}

static bool
applies(const PolicyStatement *statement, const Access *access)
{
	return statement_covers_resource(statement,
									 psprintf("table/%s", path_of(access))) &&
		   conditions_hold(statement->conditions, &access->context,
						   statement->denies);
}

static bool
applies_through_table(const PolicyStatement *statement, const Access *access)
{
	Access whole = *access;

	if (access->part == NULL || statement->resources.negated)
		return false;
	whole.part = NULL;
	whole.context.unbounded[CONTEXT_LEADING_KEYS] |= access->keyed_otherwise;
	return applies(statement, &whole);
}

static bool
denies(const Attachment *attachment, const PolicyStatement *statement,
	   const Access *access)
{
	if (access->table_name.data == NULL)
		return conditions_hold(statement->conditions, &access->context, true);
	return attachment_may_deny(attachment, access->owner, access->table_name,
							   access->table_id) &&
		   (applies(statement, access) ||
			applies_through_table(statement, access));
}

static bool
allows(const Attachment *attachment, const PolicyStatement *statement,
	   const Access *access)
{
	return OidIsValid(access->owner) &&
		   attachment_may_allow(attachment, access->owner) &&
		   applies(statement, access);
}

bool
policy_admits(const Access *access)
{
	const List *attachments = attachments_of_user();
	bool allowed = false;
	const ListCell *each;
	const ListCell *cell;

	foreach(each, attachments)
	{
		const Attachment *attachment = lfirst(each);

		foreach(cell, attachment->statements)
		{
			const PolicyStatement *statement = lfirst(cell);

			if (!statement_covers_action(statement, access->action))
				continue;
			if (!statement->denies)
				allowed = allowed || allows(attachment, statement, access);
			else if (denies(attachment, statement, access))
				refuse(access,
					   "with an explicit deny in an identity-based policy");
		}
	}
	return allowed;
}

void
policy_check_denial(const char *action, Str table_name)
{
	Access access;

	AcceptInvalidationMessages();
	if (!user_has_policies())
		return;
	access = access_to_name(action, table_name);
	context_reach_all(&access.context);
	(void) policy_admits(&access);
}
