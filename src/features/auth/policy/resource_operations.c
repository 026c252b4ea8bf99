/*
 * PutResourcePolicy, GetResourcePolicy, DeleteResourcePolicy, and
 * CreateTable's ResourcePolicy.
 */
#include "postgres.h"

#include "core/messages/access.h"
#include "core/messages/streams.h"
#include "core/messages/tables.h"
#include "core/request/table_name.h"
#include "core/store/table_open.h"
#include "core/table/catalog.h"
#include "core/util/catch.h"
#include "core/util/digest.h"
#include "core/util/exception.h"
#include "features/auth/feature.h"
#include "features/auth/policy/decision.h"
#include "features/auth/policy/resource_operations.h"

#define RESOURCE_ARN_MAX 1283
#define REVISION_MAX 255
#define REVISION_LENGTH 20
#define CONFIRMATION "ConfirmRemoveSelfResourceAccess"

/* A table or one of its streams. */
typedef struct PolicyTarget
{
	Table *table;
	const char *name; /* as in resource_policy.h */
} PolicyTarget;

typedef struct NewPolicy
{
	PolicyTarget resource;
	Str document;
	Json *stored;
} NewPolicy;

bool (*resource_stream_exists)(const Table *table, const char *label);

static const Field get_shape[] = {
	{"ResourceArn", FIELD_STRING, .required = true, .min = 1,
	 .max = RESOURCE_ARN_MAX},
	{0},
};

static const Field delete_shape[] = {
	INCLUDE(get_shape),
	{"ExpectedRevisionId", FIELD_STRING, .min = 1, .max = REVISION_MAX},
	{0},
};

static const Field put_shape[] = {
	INCLUDE(delete_shape),
	{"Policy", FIELD_STRING, .required = true},
	{CONFIRMATION, FIELD_BOOL},
	{0},
};

static bool
is_present_stream(const Table *table, const char *resource)
{
	return resource_is_stream(resource) &&
		   resource_stream_exists(table,
								  resource + strlen(STREAM_RESOURCE_PREFIX));
}

static PolicyTarget
open_resource(const Json *request, Table *(*open_table)(Str name))
{
	Str arn = json_get(request, "ResourceArn")->text;
	Str rest;
	bool is_arn = arn_table_resource(arn, &rest);
	Str path = rest;
	Str table_name = str_split(&rest, '/');
	bool is_table = table_name.len == path.len;
	PolicyTarget resource = {.name = is_table ? TABLE_RESOURCE :
												str_to_cstring(rest)};

	if (!is_arn || !name_is_legal(table_name) ||
		!(is_table || resource_is_stream(resource.name)))
		validation_error(MSG_INVALID_RESOURCE_ARN, exception_excerpt(arn));
	resource.table = open_table(table_name);
	if (!is_table && !is_present_stream(resource.table, resource.name))
		exception_raise(EXC_RESOURCE_NOT_FOUND, MSG_NO_SUCH_STREAM,
						exception_excerpt(arn));
	return resource;
}

/* Returns the stored policy that governs the resource, or NULL. */
static const Json *
find_policy(PolicyTarget resource)
{
	const Json *all = json_get(resource.table->definition, RESOURCE_POLICIES);
	const Json *stored = json_get(all, resource.name);

	if (stored == NULL && resource_is_stream(resource.name))
		return json_get(all, RESTORED_STREAM_RESOURCE);
	return stored;
}

/* The same document always gives the same revision. */
static Str
revision_of(const Json *stored)
{
	return (Str){digest_hex(resource_policy_text(stored)).data,
				 REVISION_LENGTH};
}

static Json *
reply_with_revision(const Json *stored)
{
	Json *reply = json_new(JSON_OBJECT);

	if (stored != NULL)
		json_put(reply, "RevisionId", json_new_string(revision_of(stored)));
	return reply;
}

static NORETURN void
refuse_missing_policy(const char *message, const Json *request)
{
	exception_raise(EXC_POLICY_NOT_FOUND, "%s%s", message,
					json_get_cstring(request, "ResourceArn"));
}

static void
check_revision(const Json *request, const Json *stored, bool may_expect_none)
{
	const Json *expected = json_get(request, "ExpectedRevisionId");

	if (expected == NULL)
		return;
	if (stored != NULL && !str_equal(expected->text, revision_of(stored)))
		refuse_missing_policy(MSG_WRONG_POLICY_REVISION, request);
	if (stored == NULL &&
		!(may_expect_none && str_is(expected->text, "NO_POLICY")))
		refuse_missing_policy(MSG_NO_RESOURCE_POLICY, request);
}

/*
 * Replaces the resource's policy, or removes it if stored is NULL.  The
 * policies of streams that are gone go too, so that they cannot pile up.
 */
static Table *
store_policy(PolicyTarget resource, Json *stored)
{
	Json *definition = definition_copy(resource.table);
	const Json *old = json_get(definition, RESOURCE_POLICIES);
	Json *kept = json_new(JSON_OBJECT);

	for (int i = 0; old != NULL && i < old->count; i++)
	{
		const char *name = str_to_cstring(old->members[i].name);

		if (!resource_is_stream(name) ||
			is_present_stream(resource.table, name))
			json_put(kept, name, old->members[i].value);
	}
	if (resource_is_stream(resource.name))
		json_set(kept, RESTORED_STREAM_RESOURCE, NULL);
	json_set(kept, resource.name, stored);
	json_set(definition, RESOURCE_POLICIES, kept->count > 0 ? kept : NULL);
	return catalog_row_update(resource.table, definition);
}

static void
check_document(void *context)
{
	NewPolicy *policy = context;

	policy->stored = resource_policy_new(policy->resource.table,
										 policy->resource.name,
										 policy->document);
}

/* Returns the policy to store. */
static Json *
check_policy(PolicyTarget resource, Str document, bool may_lock_out)
{
	NewPolicy policy = {resource, document};
	ErrorData *error = catch_error(check_document, &policy);
	Access later;

	if (error != NULL && error->sqlerrcode != ERRCODE_INVALID_PARAMETER_VALUE)
		ReThrowError(error);
	if (error != NULL)
		validation_error(MSG_INVALID_RESOURCE_POLICY, error->message);

	later = access_to_table("PutResourcePolicy", resource.table);
	later.part = resource_is_stream(resource.name) ? resource.name : NULL;
	context_reach_all(&later.context);
	if (!may_lock_out &&
		policy_would_deny(resource_policy_compile(resource.name,
												  policy.stored),
						  &later))
		exception_raise(EXC_ACCESS_DENIED, MSG_POLICY_LOCKS_OUT);
	return policy.stored;
}

static Json *
put_resource_policy(const Json *request)
{
	PolicyTarget resource = open_resource(request, table_open_to_edit);
	Json *stored = check_policy(resource, json_get(request, "Policy")->text,
								json_get_bool(request, CONFIRMATION, false));

	check_revision(request, find_policy(resource), true);
	(void) store_policy(resource, stored);
	return reply_with_revision(stored);
}

static Json *
get_resource_policy(const Json *request)
{
	const Json *stored = find_policy(
		open_resource(request, table_open_to_describe));
	Json *reply = reply_with_revision(stored);

	if (stored == NULL)
		refuse_missing_policy(MSG_NO_RESOURCE_POLICY, request);

	/* The reply may outlast the table's definition. */
	json_put(reply, "Policy",
			 json_new_string(str_copy(resource_policy_text(stored))));
	return reply;
}

static Json *
delete_resource_policy(const Json *request)
{
	PolicyTarget resource = open_resource(request, table_open_to_edit);
	const Json *stored = find_policy(resource);

	check_revision(request, stored, false);
	if (stored != NULL)
		(void) store_policy(resource, NULL);
	return reply_with_revision(stored);
}

const Operation op_put_resource_policy = {"PutResourcePolicy", put_shape,
										  put_resource_policy};
const Operation op_get_resource_policy = {"GetResourcePolicy", get_shape,
										  get_resource_policy,
										  CONSISTENCY_EVENTUAL,
										  .effort = EFFORT_BRIEF};
const Operation op_delete_resource_policy = {"DeleteResourcePolicy",
											 delete_shape,
											 delete_resource_policy};

/* As in DynamoDB, this takes the right to PutResourcePolicy as well. */
static void
apply(TableChange *change)
{
	const Json *document = json_get(change->request, "ResourcePolicy");
	PolicyTarget resource = {change->after, TABLE_RESOURCE};

	if (document == NULL)
		return;
	policy_check_denial("PutResourcePolicy",
						str_from_cstring(change->after->name));
	change->after =
		store_policy(resource, check_policy(resource, document->text, false));
}

const TableOption resource_policy_option = {
	.create_fields = MEMBERS({"ResourcePolicy", FIELD_STRING}),
	.apply = apply,
	.is_wellformed = resource_policies_are_wellformed,
};
