/* Creates, completes and deletes this region's replica. */
#include "postgres.h"

#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "api/feature.h"
#include "api/run.h"
#include "api/table/tables.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/task/session.h"
#include "core/util/catch.h"
#include "core/util/statement.h"
#include "features/auth/policy/decision.h"
#include "features/region/clock.h"
#include "features/region/departure.h"
#include "features/region/lifecycle.h"
#include "features/region/link.h"
#include "features/region/sync.h"

static Member *
own_member(const Replica *replica)
{
	return member_find(replica->group->members, replica->group->region);
}

/*
 * Returns why the replica cannot be created, as far as is known before trying,
 * or NULL.
 */
static const char *
find_obstacle(const Invitation *invitation, Oid owner)
{
	/*
	 * Read the links afresh: a refusal is permanent, and the task's list may
	 * lack a region that was just added.
	 */
	const List *links = links_list();
	ReplicaGroup group = {.region = invitation->home,
						  .members = invitation->members};
	ListCell *cell;

	foreach(cell, group_others(&group))
	{
		const char *region = ((Member *) lfirst(cell))->region;

		if (link_find(links, region) == NULL)
			return psprintf("region \"%s\" has not been added in \"%s\"",
							region, invitation->home);
	}
	if (!OidIsValid(owner))
		return psprintf("role \"%s\" does not exist", invitation->owner);
	if (superuser_arg(owner) && !invitation->owner_is_superuser)
		return psprintf("role \"%s\" is a superuser in \"%s\" only",
						invitation->owner, invitation->home);
	if (database_aclcheck(MyDatabaseId, owner, ACL_CONNECT) != ACLCHECK_OK)
		return psprintf("role \"%s\" may not connect to the database",
						invitation->owner);
	return NULL;
}

/*
 * This runs as the table's owner, with only the privileges and policies that
 * the role has in this region.
 */
static void
create_replica(void *context)
{
	const Invitation *invitation = context;
	const char *name = invitation->table_name;
	Json *definition = sync_definition(invitation->settings);
	ReplicaGroup *group = group_found(invitation->table_id, invitation->home);
	TableChange change = {json_new(JSON_OBJECT), .is_creation = true,
						  .definition = definition};
	Replica *replica;

	policy_check_denial("CreateTable", str_from_cstring(name));
	policy_check_denial("CreateTableReplica", str_from_cstring(name));
	table_create(name, &change);
	group->members = invitation->members;
	group_store(definition, group);
	json_put(definition, JOINING, json_new_bool(true));
	(void) catalog_row_update(change.after, definition);

	replica = replica_open(name, AccessExclusiveLock);
	replica->applied = invitation->applied;
	sync_start(replica, invitation->settings);
	replica_save(replica);
}

static const char *
try_to_create(const Invitation *invitation)
{
	Oid owner = get_role_oid(invitation->owner, true);
	const char *obstacle = find_obstacle(invitation, owner);
	const ErrorData *error;

	if (obstacle != NULL)
		return obstacle;
	session_become(owner);
	error = catch_refusal(create_replica, (void *) invitation);
	return error ? error->message : NULL;
}

bool
lifecycle_answer(const Invitation *invitation)
{
	Member *ours = member_find(invitation->members, invitation->home);
	Arguments arguments = {0};
	List *refusals = NIL;
	const char *refusal;

	argument_add_text(&arguments, invitation->table_id);
	argument_add(&arguments, INT8OID, Int64GetDatum(ours->incarnation));
	if (statement_run_internal("SELECT refusal "
							   "FROM dynamo_internal.replica_invitations "
							   "WHERE table_id = $1 AND incarnation >= $2",
							   &arguments, collect_texts, &refusals) > 0 ||
		ours->status != MEMBER_CREATING)
	{
		if (refusals != NIL && ours->status == MEMBER_CREATING)
			member_move(ours, MEMBER_FAILED, linitial(refusals));
		else
			member_move(ours, MEMBER_GONE, NULL);
		return false;
	}

	refusal = try_to_create(invitation);
	argument_add_text(&arguments, refusal ? refusal : "");
	statement_run_internal("INSERT INTO dynamo_internal.replica_invitations "
						   "VALUES ($1, $2, nullif($3, '')) "
						   "ON CONFLICT (table_id) DO UPDATE "
						   "SET incarnation = $2, refusal = excluded.refusal",
						   &arguments, NULL, NULL);
	if (refusal != NULL)
		member_move(ours, MEMBER_FAILED, refusal);
	return refusal == NULL;
}

void
lifecycle_activate(Replica *replica)
{
	Json *definition;

	replica_lock(replica, ShareUpdateExclusiveLock);
	if (own_member(replica)->status == MEMBER_CREATING)
		member_move(own_member(replica), MEMBER_ACTIVE, NULL);
	definition = definition_copy(replica->table);
	group_store(definition, replica->group);
	json_set(definition, JOINING, NULL);
	replica->table = catalog_row_update(replica->table, definition);

	/*
	 * Our future writes must outrank the items that arrived without their
	 * stamps.
	 */
	clock_observe(replica->applied);
	(void) clock_save();
}

static void
delete_table(void *context)
{
	const Table *table = context;

	policy_check_denial("DeleteTableReplica", str_from_cstring(table->name));
	(void) operation_run(&op_delete_table,
						 json_object_with("TableName",
										  json_new_cstring(
											  pstrdup(table->name))));
}

static bool
another_is_active(const Replica *replica)
{
	ListCell *cell;

	foreach(cell, group_others(replica->group))
	{
		if (((Member *) lfirst(cell))->status == MEMBER_ACTIVE)
			return true;
	}
	return false;
}

void
lifecycle_delete(Replica *replica)
{
	const char *refusal = "no other replica is active";
	const char *obstacle;

	if (!departure_is_worth_trying(replica))
		return;
	replica_lock(replica, AccessExclusiveLock);
	obstacle = departure_await(replica);

	/*
	 * Our writes will arrive in the end, so try again later.  Draining may
	 * need the owner's help, so then the deletion is refused.
	 */
	if (obstacle != NULL && !replica->group->draining)
		return;

	/* Two regions may be deleting each other, so one other must be active. */
	if (obstacle != NULL)
		refusal = psprintf("it %s", obstacle);
	else if (replica->table->restoring || another_is_active(replica))
	{
		const ErrorData *error;

		session_become(replica->table->owner);
		error = catch_refusal(delete_table, replica->table);
		if (error == NULL)
			return;
		refusal = error->message;
	}

	if (replica->table->restoring)
	{
		replica_leave(replica, refusal);
		return;
	}
	replica_lock(replica, AccessExclusiveLock);
	member_move(own_member(replica), MEMBER_ACTIVE,
				psprintf("Not deleted: %s", refusal));
	(void) replica_store_group(replica);
}
