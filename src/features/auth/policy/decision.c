/*
 * Decides whether policies allow or deny one access.
 *
 * As in IAM, any Deny wins over every Allow.  But a grant on a table covers
 * all that is derived from it, so a Deny on the table does too.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "core/messages/access.h"
#include "core/request/table_name.h"
#include "core/table/names.h"
#include "core/util/exception.h"
#include "core/util/role.h"
#include "features/auth/policy/arn.h"
#include "features/auth/policy/attachments.h"
#include "features/auth/policy/decision.h"
#include "features/auth/policy/document.h"
#include "features/auth/policy/session_policy.h"

bool
user_has_policies(void)
{
	return attachments_of_user() != NIL || session_policies() != NIL;
}

bool
name_has_resource_policies(Str table_name)
{
	Oid relid = get_relname_relid(relation_name(str_to_cstring(table_name)),
								  get_namespace_oid(TABLE_SCHEMA, true));
	const Table *table = OidIsValid(relid) ? catalog_find_relation(relid) :
											 NULL;

	return table != NULL && table->has_resource_policies;
}

void
access_set_resource(Access *access, const Table *table, const Json *definition)
{
	ConditionContext *context = &access->context;

	context->resource_tags = json_get(definition, "Tags");
	context->resource_tags_unknown = definition_lacks_tags(definition);
	if (json_get(definition, RESOURCE_POLICIES) == NULL || superuser())
		return;
	access->resource_policies = table ? resource_policies_of(table) :
										resource_policies_compile(definition);
}

Access
access_to_table(const char *action, const Table *table)
{
	Access access = {action, str_from_cstring(table->name), NULL, table->owner,
					 json_get(table->definition, "TableId")->text};

	access_set_resource(&access, table, table->definition);
	return access;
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
	exception_raise(EXC_ACCESS_DENIED, MSG_NOT_AUTHORIZED, arn_of_caller(),
					access->action, table_arn(path_of(access)), reason);
}

void
policy_none_admits(const Access *access)
{
	refuse(access,
		   psprintf(MSG_NO_POLICY_ALLOWS, "identity-based", access->action));
}

static bool
applies(const PolicyStatement *statement, const Access *access)
{
	return statement_covers_table(statement, path_of(access),
								  &access->context) &&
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
statement_denies(const PolicyStatement *statement, const Access *access)
{
	if (access->table_name.data == NULL)
		return conditions_hold(statement->conditions, &access->context, true);
	return applies(statement, access) ||
		   applies_through_table(statement, access);
}

static bool
statement_allows(const PolicyStatement *statement, const Access *access)
{
	/* The access may be to one of the tables that NotResource leaves out. */
	if (access->table_name.data == NULL && statement->resources.negated &&
		statement->resources.patterns != NIL)
		return false;
	return applies(statement, access);
}

static Verdict
judge(const List *statements, const Access *access)
{
	Verdict verdict = VERDICT_SILENT;
	const ListCell *cell;

	foreach(cell, statements)
	{
		const PolicyStatement *statement = lfirst(cell);

		if ((verdict == VERDICT_ALLOW && !statement->denies) ||
			!statement_covers_action(statement, access->action))
			continue;
		if (statement->principals != NULL &&
			!principals_cover_user(statement->principals, statement->denies))
			continue;
		if (statement->denies && statement_denies(statement, access))
			return VERDICT_DENY;
		if (!statement->denies && statement_allows(statement, access))
			verdict = VERDICT_ALLOW;
	}
	return verdict;
}

static bool
attached_policies_admit(const Access *access)
{
	const List *attachments = attachments_of_user();
	bool allowed = false;
	const ListCell *cell;

	foreach(cell, attachments)
	{
		const Attachment *attachment = lfirst(cell);
		Verdict verdict = judge(attachment->statements, access);

		if (verdict == VERDICT_DENY &&
			(access->table_name.data == NULL ||
			 attachment_may_deny(attachment, access->owner, access->table_name,
								 access->table_id)))
			refuse(access, psprintf(MSG_EXPLICIT_DENY, "an identity-based"));
		if (verdict == VERDICT_ALLOW && OidIsValid(access->owner))
			allowed |= attachment_may_allow(attachment, access->owner);
	}
	return allowed;
}

static const ResourcePolicy *
find_resource_policy(const Access *access, const char *resource)
{
	const ListCell *cell;

	foreach(cell, access->resource_policies)
	{
		if (strcmp(((const ResourcePolicy *) lfirst(cell))->resource,
				   resource) == 0)
			return lfirst(cell);
	}
	return NULL;
}

/*
 * An Allow lends the owner's privileges, so it lapses when the table passes to
 * an owner who did not agree to that.  The policy may be NULL.
 */
static bool
resource_policy_admits(const ResourcePolicy *policy, const Access *access)
{
	Verdict verdict = policy ? judge(policy->statements, access) :
							   VERDICT_SILENT;

	if (verdict == VERDICT_DENY)
		refuse(access, psprintf(MSG_EXPLICIT_DENY, "a resource-based"));
	return verdict == VERDICT_ALLOW && OidIsValid(policy->grantor) &&
		   has_privs_of_role(policy->grantor, access->owner);
}

/* Only a stream's own policy admits to it, though its table's can deny. */
static bool
resource_policies_admit(const Access *access)
{
	bool allowed = resource_policy_admits(find_resource_policy(access,
															   TABLE_RESOURCE),
										  access);
	const ResourcePolicy *policy;
	Access to_old_stream;

	if (access->part == NULL || !resource_is_stream(access->part))
		return allowed;
	if ((policy = find_resource_policy(access, access->part)) != NULL)
		return resource_policy_admits(policy, access);
	if ((policy = find_resource_policy(access, RESTORED_STREAM_RESOURCE)) !=
		NULL)
	{
		to_old_stream = *access;
		to_old_stream.part = policy->written_for;
		(void) resource_policy_admits(policy, &to_old_stream);
	}
	return false;
}

bool
policy_would_deny(const ResourcePolicy *policy, const Access *access)
{
	return !superuser() && judge(policy->statements, access) == VERDICT_DENY;
}

/* A session policy only narrows, so each must allow the access. */
static void
check_session_policies(const Access *access)
{
	const List *policies = session_policies();
	bool allowed = true;
	const ListCell *cell;

	foreach(cell, policies)
	{
		Verdict verdict = judge(session_policy_statements(lfirst(cell)),
								access);

		if (verdict == VERDICT_DENY)
			refuse(access, psprintf(MSG_EXPLICIT_DENY, "a session"));
		allowed &= verdict == VERDICT_ALLOW;
	}
	if (!allowed)
		refuse(access,
			   psprintf(MSG_NO_POLICY_ALLOWS, "session", access->action));
}

bool
policy_admits(const Access *access)
{
	bool allowed = attached_policies_admit(access);

	allowed |= resource_policies_admit(access);
	check_session_policies(access);
	return allowed;
}

void
policy_check_denial(const char *action, Str table_name)
{
	Access access;

	AcceptInvalidationMessages();
	if (!user_has_policies() && !name_has_resource_policies(table_name))
		return;
	access = access_to_name(action, table_name);
	context_reach_all(&access.context);
	(void) policy_admits(&access);
}
