/*
 * Which policies are attached to which roles, and each backend's cache of
 * them.
 *
 * A trigger on the catalog sends an invalidation, and the rows are read as of
 * the latest commit, so a change applies at once at any isolation level.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "core/table/definition.h"
#include "core/util/invalidation.h"
#include "core/util/role.h"
#include "core/util/statement.h"
#include "features/auth/policy/attachments.h"
#include "features/auth/policy/document.h"
#include "features/auth/feature.h"
#include "features/auth/policy/pattern.h"

/* IAM's own limits. */
#define POLICY_NAME_MAX 128
#define DOCUMENT_MAX_BYTES 10240

#define OF_POLICY "WHERE role = $1 AND name = $2"

/*
 * The catalogs policies and policy_grantors both begin with the role and the
 * name.
 */
enum
{
	COLUMN_ROLE = 1,
	COLUMN_NAME,
	COLUMN_DOCUMENT,
	COLUMN_TABLES,
	COLUMN_GRANTOR = COLUMN_NAME + 1
};

typedef struct CachedUser
{
	Oid user;
	List *attachments;
} CachedUser;

static MemoryContext cache_memory;
static HTAB *cache;
static bool cache_is_current;
static CachedUser latest;
static Oid policies_relid;
static Oid grantors_relid;

static Datum
column(Relation catalog, HeapTuple tuple, int number)
{
	bool is_null;
	Datum value = heap_getattr(tuple, number, RelationGetDescr(catalog),
							   &is_null);

	return is_null ? (Datum) 0 : value;
}

static const Json *
json_column(Relation catalog, HeapTuple tuple, int number)
{
	Datum value = column(catalog, tuple, number);

	return value ? json_from_jsonb(DatumGetJsonbPCopy(value)) : NULL;
}

/* Returns a copy of the policy's row in either catalog, or NULL. */
static HeapTuple
find_row(Relation catalog, Oid role, const char *name)
{
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], COLUMN_ROLE, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(role));
	ScanKeyInit(&keys[1], COLUMN_NAME, BTEqualStrategyNumber, F_TEXTEQ,
				CStringGetTextDatum(name));
	scan = systable_beginscan(catalog, relation_primary_key(catalog), true,
							  NULL, lengthof(keys), keys);
	tuple = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	return tuple;
}

static Oid
read_grantor(const Attachment *attachment)
{
	Relation catalog = table_open(internal_relid("policy_grantors"),
								  AccessShareLock);
	HeapTuple tuple = find_row(catalog, attachment->role, attachment->name);
	Oid grantor = InvalidOid;

	if (tuple != NULL)
		grantor = DatumGetObjectId(column(catalog, tuple, COLUMN_GRANTOR));
	table_close(catalog, AccessShareLock);
	if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(grantor)))
		return InvalidOid;
	return grantor;
}

static Attachment *
attachment_from_row(Relation catalog, HeapTuple tuple)
{
	Attachment *attachment = palloc0(sizeof(Attachment));

	attachment->role = DatumGetObjectId(column(catalog, tuple, COLUMN_ROLE));
	attachment->name = TextDatumGetCString(
		column(catalog, tuple, COLUMN_NAME));
	attachment->document = json_column(catalog, tuple, COLUMN_DOCUMENT);
	attachment->tables = json_column(catalog, tuple, COLUMN_TABLES);
	if (attachment->tables != NULL)
		attachment->grantor = read_grantor(attachment);
	return attachment;
}

const Attachment *
attachment_find(Oid role, const char *name)
{
	Relation catalog = table_open(internal_relid("policies"), AccessShareLock);
	HeapTuple tuple = find_row(catalog, role, name);
	Attachment *found = tuple ? attachment_from_row(catalog, tuple) : NULL;

	table_close(catalog, AccessShareLock);
	return found;
}

static List *
read_attachments(Oid user)
{
	Relation catalog = table_open(internal_relid("policies"), AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0,
										  NULL);
	List *attachments = NIL;
	HeapTuple tuple;

	while ((tuple = systable_getnext(scan)) != NULL)
	{
		Oid holder = DatumGetObjectId(column(catalog, tuple, COLUMN_ROLE));

		CHECK_FOR_INTERRUPTS();
		if (has_privs_of_role(user, holder))
			attachments = lappend(attachments,
								  attachment_from_row(catalog, tuple));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return attachments;
}

static void
on_relation_change(Oid relid)
{
	if (!OidIsValid(relid) || relid == policies_relid ||
		relid == grantors_relid)
		cache_is_current = false;
}

static void
on_role_change(Datum unused, int cache_id, uint32 hash)
{
	cache_is_current = false;
}

void
attachments_init(void)
{
	cache_memory = AllocSetContextCreate(TopMemoryContext, "dynamo policies",
										 ALLOCSET_SMALL_SIZES);
	invalidation_watch(on_relation_change);
	invalidation_watch_roles(on_role_change);
}

static void
reset_cache(void)
{
	HASHCTL options = {.keysize = sizeof(Oid),
					   .entrysize = sizeof(CachedUser),
					   .hcxt = cache_memory};

	latest = (CachedUser){0};
	MemoryContextReset(cache_memory);
	cache = hash_create("dynamo policies", 16, &options,
						HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	policies_relid = internal_relid("policies");
	grantors_relid = internal_relid("policy_grantors");
	cache_is_current = true;
}

/*
 * The memory context joins the cache only at the end, so whatever an error
 * leaves half-built is freed with the request's memory.
 */
static List *
load(Oid user)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext,
												 "dynamo user's policies",
												 ALLOCSET_SMALL_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(memory);
	List *attachments = superuser_arg(user) ? NIL : read_attachments(user);
	ListCell *cell;

	foreach(cell, attachments)
	{
		Attachment *attachment = lfirst(cell);

		attachment->statements = document_parse(attachment->document,
												POLICY_ATTACHED);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextSetParent(memory, cache_memory);
	return attachments;
}

const List *
attachments_of_user(void)
{
	Oid user = GetUserId();
	CachedUser *entry;

	if (cache_is_current && latest.user == user)
		return latest.attachments;
	if (!cache_is_current && !extension_is_installed())
		return NIL;
	if (!cache_is_current)
		reset_cache();

	entry = hash_search(cache, &user, HASH_FIND, NULL);
	if (entry == NULL)
	{
		List *attachments = load(user);

		entry = hash_search(cache, &user, HASH_ENTER, NULL);
		entry->attachments = attachments;
	}
	latest = *entry;
	return latest.attachments;
}

bool
attachment_may_allow(const Attachment *attachment, Oid owner)
{
	return attachment->tables == NULL ||
		   (OidIsValid(attachment->grantor) && OidIsValid(owner) &&
			has_privs_of_role(attachment->grantor, owner));
}

bool
attachment_may_deny(const Attachment *attachment, Oid owner, Str table_name,
					Str table_id)
{
	const Json *attached_for;

	if (attachment_may_allow(attachment, owner))
		return true;
	attached_for = json_get(attachment->tables, str_to_cstring(table_name));
	return attached_for != NULL && str_equal(attached_for->text, table_id);
}

/*
 * A policy is managed by the owners of the tables that it binds, or by its
 * grantor if it binds none.
 */
bool
attachment_is_managed_by_user(const Attachment *attachment)
{
	bool binds_any = false;

	if (superuser() || attachment->tables == NULL)
		return superuser();
	for (int i = 0; i < attachment->tables->count; i++)
	{
		Str name = attachment->tables->members[i].name;
		const Table *table = catalog_find(name, AccessShareLock);

		if (table == NULL ||
			!attachment_may_deny(attachment, table->owner, name,
								 json_get(table->definition, "TableId")->text))
			continue;
		if (!has_privs_of_role(GetUserId(), table->owner))
			return false;
		binds_any = true;
	}
	return binds_any || has_privs_of_role(GetUserId(), attachment->grantor);
}

static void
require_owned_table(Json *tables, const char *name)
{
	const Table *table = catalog_find(str_from_cstring(name), AccessShareLock);

	if (table == NULL || !has_privs_of_role(GetUserId(), table->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of table %s to name it in a policy",
					   name),
				table ? 0 : errdetail("The table does not exist."));
	json_set(tables, name, json_get(table->definition, "TableId"));
}

/*
 * Returns the TableId of each table that the statements name, all of which the
 * user must own.  A wildcard is refused, since it would cover tables that
 * others have yet to create.
 */
static Json *
owned_tables(const List *statements)
{
	Json *tables = json_new(JSON_OBJECT);
	const ListCell *cell;
	const ListCell *name;

	foreach(cell, statements)
	{
		const PolicyStatement *statement = lfirst(cell);

		if (statement->denies && statement->names_sts &&
			statement->sts_actions != 0)
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("only a superuser may attach a policy that denies "
						   "actions of STS"));
		if (statement->wildcard != NULL)
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("only a superuser may attach a policy that could "
						   "cover other roles' tables"),
					errdetail("\"%s\" is not limited to one table.",
							  statement->wildcard),
					errhint("Name each table in full, in Resource."));
		foreach(name, statement->tables)
			require_owned_table(tables, lfirst(name));
	}
	if (tables->count == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a superuser may attach a policy that names no "
					   "table"));
	return tables;
}

#define NAMES_OWNERS_TABLE \
	"WHERE tables ? $1 AND (role, name) IN (SELECT role, name " \
	"FROM dynamo_internal.policy_grantors " \
	"WHERE pg_has_role(grantor, $2, 'USAGE'))"

void
attachments_bind_table(const Table *table)
{
	Arguments arguments = arguments_of_text(table->name);

	/*
	 * Look first, because an UPDATE would wait for any transaction that has
	 * attached a policy.
	 */
	argument_add(&arguments, OIDOID, ObjectIdGetDatum(table->owner));
	if (statement_run_internal(
			"SELECT FROM dynamo_internal.policies " NAMES_OWNERS_TABLE,
			&arguments, NULL, NULL) == 0)
		return;
	argument_add_text(&arguments, table_id(table));
	statement_run_internal(
		"UPDATE dynamo_internal.policies "
		"SET tables = tables || jsonb_build_object($1, $3) " NAMES_OWNERS_TABLE,
		&arguments, NULL, NULL);
	CommandCounterIncrement();
}

static Arguments
policy_arguments(Oid role, const char *name)
{
	Arguments arguments = {0};

	argument_add(&arguments, REGROLEOID, ObjectIdGetDatum(role));
	argument_add_text(&arguments, name);
	return arguments;
}

static uint64
delete_rows(const char *condition, const Arguments *arguments)
{
	statement_run_internal(
		psprintf("DELETE FROM dynamo_internal.policy_grantors %s", condition),
		arguments, NULL, NULL);
	return statement_run_internal(
		psprintf("DELETE FROM dynamo_internal.policies %s", condition),
		arguments, NULL, NULL);
}

/*
 * Returns false if there is no such policy.  The lock makes changes to
 * policies wait for each other, and blocks no reader.
 */
static bool
remove_policy(Oid role, const char *name)
{
	Arguments arguments = policy_arguments(role, name);
	const Attachment *attachment;

	LockRelationOid(internal_relid("policies"), ShareRowExclusiveLock);
	if ((attachment = attachment_find(role, name)) == NULL)
		return false;
	if (!attachment_is_managed_by_user(attachment))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for policy \"%s\"", name),
				errdetail("It was attached by a superuser, or is for another "
						  "role's tables."));

	/*
	 * At REPEATABLE READ, SQL does not see a row that is newer than the
	 * transaction's snapshot.
	 */
	if (delete_rows(OF_POLICY, &arguments) == 0)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to concurrent update"));
	return true;
}

static List *
check_policy(const char *name, const Jsonb *document)
{
	const Json *json = json_from_jsonb(document);

	if (*name == '\0' || strlen(name) > POLICY_NAME_MAX)
		policy_refuse("its name must have 1 to %d bytes", POLICY_NAME_MAX);
	if (json->kind == JSON_OBJECT &&
		strlen(json_to_cstring(json)) > DOCUMENT_MAX_BYTES)
		policy_refuse("the document is longer than %d bytes",
					  DOCUMENT_MAX_BYTES);
	return document_parse(json, POLICY_ATTACHED);
}

void
policy_attach(Oid role, const char *name, const Jsonb *document)
{
	List *statements = check_policy(name, document);
	const Json *tables = superuser() ? NULL : owned_tables(statements);
	Arguments policy = policy_arguments(role, name);
	Arguments grantor = policy;

	if (superuser_arg(role))
		policy_refuse("role \"%s\" is a superuser, whom no policy binds",
					  GetUserNameFromId(role, false));
	(void) GetUserNameFromId(role, false); /* refuses an unknown OID */
	(void) remove_policy(role, name);
	(void) delete_rows("WHERE role NOT IN (SELECT oid FROM pg_roles)", NULL);

	argument_add(&policy, JSONBOID, PointerGetDatum(document));
	policy.nulls[policy.count] = tables == NULL;
	argument_add(&policy, JSONBOID,
				 PointerGetDatum(tables ? json_to_jsonb(tables) : NULL));
	statement_run_internal("INSERT INTO dynamo_internal.policies "
						   "VALUES ($1, $2, $3, $4)",
						   &policy, NULL, NULL);

	argument_add(&grantor, REGROLEOID, ObjectIdGetDatum(GetUserId()));
	if (tables != NULL)
		statement_run_internal("INSERT INTO dynamo_internal.policy_grantors "
							   "VALUES ($1, $2, $3)",
							   &grantor, NULL, NULL);
	CommandCounterIncrement();
}

void
policy_detach(Oid role, const char *name)
{
	if (!remove_policy(role, name))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("role \"%s\" has no policy \"%s\"",
					   GetUserNameFromId(role, false), name));
	CommandCounterIncrement();
}

static void
bind_new_table(TableChange *change)
{
	if (change->is_creation)
		attachments_bind_table(change->after);
}

const TableOption policy_binding_option = {.apply = bind_new_table};
