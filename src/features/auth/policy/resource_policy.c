/*
 * Resource policies, as a table's definition holds them.
 *
 * Being in the definition, a policy changes with the table's cache entry, goes
 * when the table does, and is in the label that every dump of the table has.
 *
 * A stored policy has the document's text, and a binding for the table's owner
 * and for each role that the document names.  A binding has the role's OID,
 * which decides, and its latest name, from which a restore finds a new OID.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/memutils.h"

#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/wellformed.h"
#include "core/task/schedule.h"
#include "core/util/exception.h"
#include "core/util/format.h"
#include "core/util/monotonic.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "core/util/utility.h"
#include "features/auth/policy/document.h"
#include "features/auth/policy/pattern.h"
#include "features/auth/policy/resource_policy.h"

#define DOCUMENT_MAX_BYTES (20 * 1024)

static TablePrivate compiled_policies = {sizeof(List *)};

static Json *
binding_new(Oid role)
{
	Json *binding = json_object_with("Oid", json_new_integer(role));

	json_put(binding, "Name",
			 json_new_cstring(GetUserNameFromId(role, false)));
	return binding;
}

static Oid
binding_role(const Json *binding)
{
	return (Oid) json_get_integer(binding, "Oid", InvalidOid);
}

static List *
bindings_of(const Json *stored)
{
	const Json *roles = json_get(stored, "Roles");
	List *bindings = list_make1(json_get(stored, "Owner"));

	for (int i = 0; i < roles->count; i++)
		bindings = lappend(bindings, roles->members[i].value);
	return bindings;
}

static List *
principals_named(const List *statements)
{
	List *named = NIL;
	const ListCell *cell;

	foreach(cell, statements)
		named = list_concat(named, ((const PolicyStatement *) lfirst(cell))
									   ->principals->named);
	return named;
}

/* Refuses a statement about something that the policy cannot govern. */
static void
check_resources(const PolicyStatement *statement, const Table *table,
				const char *resource)
{
	const ListCell *cell;

	if (resource_is_stream(resource) &&
		!statement_covers_table(statement,
								psprintf("%s/%s", table->name, resource),
								&(ConditionContext){0}))
		policy_refuse("each statement must cover the stream");
	if (statement->resources.negated)
		return;
	foreach(cell, statement->tables)
	{
		if (strcmp(lfirst(cell), table->name) != 0)
			policy_refuse("it names another table, \"%s\"",
						  exception_excerpt(str_from_cstring(lfirst(cell))));
	}
	foreach(cell, statement->resources.patterns)
	{
		Str path = ((const Pattern *) lfirst(cell))->bytes;

		if (!statement->denies && !resource_is_stream(resource) &&
			strstr(str_to_cstring(path), "/" STREAM_RESOURCE_PREFIX) != NULL)
			policy_refuse("only a stream's own policy can allow access to it");
	}
}

static Json *
bind_principals(const List *statements)
{
	List *named = principals_named(statements);
	Json *roles = json_new(JSON_OBJECT);
	const ListCell *cell;

	foreach(cell, named)
	{
		const char *name = ((const PolicyPrincipal *) lfirst(cell))->role_name;
		Oid role = get_role_oid(name, true);

		if (!OidIsValid(role))
			policy_refuse("role \"%s\" does not exist",
						  exception_excerpt(str_from_cstring(name)));
		json_set(roles, name, binding_new(role));
	}
	return roles;
}

Json *
resource_policy_new(const Table *table, const char *resource, Str document)
{
	Json *stored = json_object_with("Policy", json_new_string(document));
	List *statements;
	const ListCell *cell;

	if (document.len > DOCUMENT_MAX_BYTES)
		policy_refuse("the document is longer than %d bytes",
					  DOCUMENT_MAX_BYTES);
	statements = document_parse(document_read(document), POLICY_RESOURCE);
	foreach(cell, statements)
		check_resources(lfirst(cell), table, resource);

	json_put(stored, "Resource", json_new_cstring(resource));
	json_put(stored, "Owner", binding_new(table->owner));
	json_put(stored, "Roles", bind_principals(statements));
	return stored;
}

Str
resource_policy_text(const Json *stored)
{
	return json_get(stored, "Policy")->text;
}

ResourcePolicy *
resource_policy_compile(const char *resource, const Json *stored)
{
	ResourcePolicy *policy = palloc(sizeof(ResourcePolicy));
	const Json *roles = json_get(stored, "Roles");
	List *named;
	const ListCell *cell;

	policy->resource = resource;
	policy->written_for = json_get_cstring(stored, "Resource");
	policy->grantor = binding_role(json_get(stored, "Owner"));
	policy->statements =
		document_parse(document_read(resource_policy_text(stored)),
					   POLICY_RESOURCE);

	named = principals_named(policy->statements);
	foreach(cell, named)
	{
		PolicyPrincipal *principal = lfirst(cell);

		principal->role = binding_role(json_get(roles, principal->role_name));
	}
	return policy;
}

List *
resource_policies_compile(const Json *definition)
{
	const Json *all = json_get(definition, RESOURCE_POLICIES);
	List *policies = NIL;

	for (int i = 0; all != NULL && i < all->count; i++)
		policies = lappend(policies,
						   resource_policy_compile(str_to_cstring(
													   all->members[i].name),
												   all->members[i].value));
	return policies;
}

/*
 * The memory context joins the table's only at the end, so whatever an error
 * leaves half-built is freed with the request's memory.
 */
const List *
resource_policies_of(const Table *table)
{
	List **cached = table_private(table, &compiled_policies);
	MemoryContext memory;
	MemoryContext outer;

	if (*cached != NIL)
		return *cached;
	memory = AllocSetContextCreate(CurrentMemoryContext,
								   "dynamo resource policies",
								   ALLOCSET_SMALL_SIZES);
	outer = MemoryContextSwitchTo(memory);
	*cached = resource_policies_compile(table->definition);
	MemoryContextSwitchTo(outer);
	MemoryContextSetParent(memory, table->memory);
	table_note_memory(table, MemoryContextMemAllocated(memory, true));
	return *cached;
}

static bool
has(const Json *object, const char *name, JsonKind kind)
{
	const Json *member = json_get(object, name);

	return member != NULL && member->kind == kind;
}

static bool
is_stored_policy(const Json *stored)
{
	List *bindings;
	const ListCell *cell;

	if (!has(stored, "Policy", JSON_STRING) ||
		!has(stored, "Resource", JSON_STRING) ||
		!has(stored, "Owner", JSON_OBJECT) ||
		!has(stored, "Roles", JSON_OBJECT))
		return false;
	bindings = bindings_of(stored);
	foreach(cell, bindings)
	{
		const Json *binding = lfirst(cell);

		if (!has(binding, "Oid", JSON_NUMBER) ||
			(json_get(binding, "Name") && !has(binding, "Name", JSON_STRING)))
			return false;
	}
	return true;
}

bool
resource_policies_are_wellformed(const Json *definition)
{
	const Json *all = json_get(definition, RESOURCE_POLICIES);

	if (!wellformed_map(definition, RESOURCE_POLICIES, JSON_OBJECT))
		return false;
	for (int i = 0; all != NULL && i < all->count; i++)
	{
		if (!is_stored_policy(all->members[i].value))
			return false;
	}
	return all == NULL || all->count > 0;
}

static void
bind_by_name(const char *table_name, const Json *stored)
{
	List *bindings = bindings_of(stored);
	const ListCell *cell;

	foreach(cell, bindings)
	{
		Json *binding = lfirst(cell);
		const char *name = json_get_cstring(binding, "Name");
		Oid role = name ? get_role_oid(name, true) : InvalidOid;

		if (name != NULL && !OidIsValid(role))
			ereport(
				WARNING, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("role \"%s\" of a resource policy of DynamoDB table "
					   "\"%s\" does not exist",
					   name, table_name),
				errhint("Put the policy again, with this server's roles."));
		json_set_integer(binding, "Oid", role);
	}
}

/* Streams' labels sort by time. */
static bool
is_for_later_stream(const Json *stored, const Json *other)
{
	return str_compare(json_get(stored, "Resource")->text,
					   json_get(other, "Resource")->text) > 0;
}

/* Of the streams' policies only the latest is kept. */
void
resource_policies_adopt(const char *table_name, Json *definition)
{
	const Json *all = json_get(definition, RESOURCE_POLICIES);
	const JsonMember *latest = NULL;
	Json *kept = json_new(JSON_OBJECT);

	if (all == NULL)
		return;
	for (int i = 0; i < all->count; i++)
	{
		const JsonMember *member = &all->members[i];

		if (str_is(member->name, TABLE_RESOURCE))
			json_put(kept, TABLE_RESOURCE, member->value);
		else if (latest == NULL ||
				 is_for_later_stream(member->value, latest->value))
			latest = member;
	}
	if (latest != NULL)
		json_put(kept, RESTORED_STREAM_RESOURCE, latest->value);
	for (int i = 0; i < kept->count; i++)
		bind_by_name(table_name, kept->members[i].value);
	json_set(definition, RESOURCE_POLICIES, kept);
}

/* Gives each binding its role's present name, or none if it was dropped. */
static void
refresh_names(const Table *table)
{
	Json *definition = definition_copy(table);
	const Json *all = json_get(definition, RESOURCE_POLICIES);
	List *bindings = NIL;
	const ListCell *cell;

	for (int i = 0; all != NULL && i < all->count; i++)
		bindings = list_concat(bindings, bindings_of(all->members[i].value));
	foreach(cell, bindings)
	{
		Oid role = binding_role(lfirst(cell));
		const char *name = GetUserNameFromId(role, true);

		if (OidIsValid(role))
			json_set(lfirst(cell), "Name",
					 name ? json_new_cstring(name) : NULL);
	}
	(void) catalog_row_update(table, definition);
}

static bool
collect_relid(TupleTableSlot *row, void *context)
{
	List **relids = context;

	*relids = lappend_oid(*relids, DatumGetObjectId(row->tts_values[0]));
	return true;
}

/* Unless it may wait, this leaves the tables that are locked as they are. */
static void
refresh_stale_tables(bool may_wait)
{
	List *relids = NIL;
	const ListCell *cell;

	CommandCounterIncrement();
	statement_run_internal(
		"SELECT c.oid FROM dynamo_internal.tables JOIN pg_class c "
		"ON relname = relation AND relnamespace = 'dynamo'::regnamespace "
		"WHERE EXISTS (SELECT "
		"FROM jsonb_path_query(definition -> '" RESOURCE_POLICIES "', "
		"'strict $.** ? (@.Oid > 0)') binding "
		"LEFT JOIN pg_roles r ON r.oid::text = binding ->> 'Oid' "
		"WHERE r.rolname::text IS DISTINCT FROM binding ->> 'Name') "
		"ORDER BY name",
		NULL, collect_relid, &relids);
	foreach(cell, relids)
	{
		const Table *table;

		if (may_wait)
			LockRelationOid(lfirst_oid(cell), ShareUpdateExclusiveLock);
		else if (!ConditionalLockRelationOid(lfirst_oid(cell),
											 ShareUpdateExclusiveLock))
			continue;
		if ((table = catalog_find_relation(lfirst_oid(cell))) != NULL)
			refresh_names(table);
	}
}

/*
 * A later dump must name each role as the dump's grants do.  Roles belong to
 * the whole server, so the task does the same in the other databases, and for
 * locked tables.
 */
static void
around_utility(const Utility *utility)
{
	const Node *node = utility->node;
	bool changes_names = IsA(node, DropRoleStmt) ||
						 (IsA(node, RenameStmt) &&
						  ((const RenameStmt *) node)->renameType ==
							  OBJECT_ROLE);

	utility_run(utility);
	if (!changes_names || IsBinaryUpgrade)
		return;
	tasks_wake_everywhere_at_commit();
	if (extension_is_installed() && !format_is_outdated())
		refresh_stale_tables(false);
}

static int64
follow_roles(Work *work)
{
	if (!XactReadOnly)
		refresh_stale_tables(true);
	return NEVER;
}

const Task resource_policies_task = {
	.name = "resource policies",
	.settings = TASK_SETTINGS("lock_timeout", "100ms"),
	.quiet_contention = 60000,
	.batch = follow_roles,
};

void
resource_policies_init(void)
{
	utility_wrap(around_utility);
}
