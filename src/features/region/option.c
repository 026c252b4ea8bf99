/* The table option ReplicaUpdates. */
#include "postgres.h"

#include "core/messages/tables.h"
#include "core/store/estimate.h"
#include "core/table/definition.h"
#include "core/task/schedule.h"
#include "core/util/exception.h"
#include "core/util/statement.h"
#include "features/auth/policy/decision.h"
#include "features/region/feature.h"
#include "features/region/group.h"

#define REPLICA_UPDATES "ReplicaUpdates"
#define CONSISTENCY "MultiRegionConsistency"

static const Field action[] = {
	{"RegionName", FIELD_STRING, .required = true, .min = 1, .max = 255},
	{0},
};

static const Field actions[] = {
	{"Create", FIELD_STRUCT, .members = action},
	{"Update", FIELD_STRUCT, .members = action},
	{"Delete", FIELD_STRUCT, .members = action},
	{0},
};

static const Field update_fields[] = {
	{REPLICA_UPDATES, FIELD_LIST, .min = 1,
	 .element = ELEMENT(FIELD_STRUCT, .members = actions)},
	{CONSISTENCY, FIELD_ENUM, .choices = CHOICES("EVENTUAL", "STRONG")},
	{0},
};

/*
 * Adding a replica locks out writers, since each must know of the replica
 * before its resync starts.
 */
static void
prepare(TableChange *change)
{
	const Json *request = change->request;
	const Json *updates = json_get(request, REPLICA_UPDATES);
	bool creates = false;

	if (json_member_is(request, CONSISTENCY, "STRONG"))
		validation_error("MultiRegionConsistency STRONG is not supported: "
						 "replicas are eventually consistent");
	for (int i = 0; updates != NULL && i < updates->count; i++)
	{
		bool create = json_get(updates->elements[i], "Create") != NULL;
		bool delete = json_get(updates->elements[i], "Delete") != NULL;

		if (json_get(updates->elements[i], "Update") != NULL)
			validation_error("Updating a replica is not supported: replicas "
							 "have no settings to override");
		if (create == delete)
			validation_error(MSG_REPLICA_ACTION_REQUIRED);
		creates |= create;
	}
	if (json_get(request, CONSISTENCY) != NULL && !creates)
		validation_error(MSG_CONSISTENCY_WITHOUT_REPLICA);
	if (creates)
		change->lock = Max(change->lock, ShareRowExclusiveLock);
}

/*
 * Raises an error if a policy denies any of the actions that DynamoDB requires
 * in the replica's region.
 */
static void
check_denials(const Table *table, const char *const *needed)
{
	for (; *needed != NULL; needed++)
		policy_check_denial(*needed, str_from_cstring(table->name));
}

/*
 * Returns this region's name.  The row lock keeps the other region from being
 * removed.
 */
static const char *
require_region(const char *region)
{
	Arguments arguments = {0};
	List *names = NIL;

	argument_add_text(&arguments, region);
	statement_run_internal("SELECT s.name FROM dynamo_internal.region_self s, "
						   "dynamo_internal.region_links l "
						   "WHERE l.region = $1 FOR KEY SHARE OF l",
						   &arguments, collect_texts, &names);
	if (names == NIL)
		validation_error("Region %s is not one of the other regions: an "
						 "administrator adds those with dynamo_add_region()",
						 region);
	return linitial(names);
}

static ReplicaGroup *
create_replica(const Table *table, ReplicaGroup *group, const char *region)
{
	const char *home = require_region(region);
	const Member *old;
	Member new = {region, 1, .status = MEMBER_CREATING, .source = home};

	check_denials(table, CHOICES("CreateTable", "CreateTableReplica", "Scan",
								 "Query", "GetItem", "PutItem", "UpdateItem",
								 "DeleteItem", "BatchWriteItem"));
	if (group == NULL)
		group = group_found(str_to_cstring(definition_new_id()->text), home);

	old = member_find(group->members, region);
	if (member_is_live(old))
		validation_error(MSG_REPLICA_EXISTS, table->name, region);
	if (old != NULL)
		new.incarnation = old->incarnation + 1;
	(void) group_merge(group, list_make1(&new));
	return group;
}

static void
delete_replica(const Table *table, const ReplicaGroup *group,
			   const char *region)
{
	Member *member = group ? member_find(group->members, region) : NULL;

	check_denials(table, CHOICES("DeleteTable", "DeleteTableReplica"));
	if (member == NULL || member->status == MEMBER_GONE)
		validation_error(MSG_NO_SUCH_REPLICA, table->name, region);
	if (strcmp(region, group->region) == 0)
		validation_error("Cannot delete the replica in this region through "
						 "ReplicaUpdates: use DeleteTable");
	if (member->status == MEMBER_DELETING)
		exception_raise(EXC_RESOURCE_IN_USE, MSG_REPLICA_BEING_DELETED,
						region);
	member_move(member, member_is_live(member) ? MEMBER_DELETING : MEMBER_GONE,
				NULL);
}

static void
edit(TableChange *change)
{
	const Table *table = change->before;
	const Json *updates = json_get(change->request, REPLICA_UPDATES);
	Json *done = json_new(JSON_OBJECT);
	ReplicaGroup *group;

	if (updates == NULL)
		return;
	if (table->distributed)
		validation_error(
			"Table %s is distributed over Citus, and so cannot have replicas",
			table->name);
	group = table->replicated ? group_of(table) : NULL;
	for (int i = 0; i < updates->count; i++)
	{
		const Json *create = json_get(updates->elements[i], "Create");
		const Json *delete = json_get(updates->elements[i], "Delete");
		const char *region = json_get_cstring(create ? create : delete,
											  "RegionName");

		if (json_get(done, region) != NULL)
			validation_error(MSG_REPLICA_NAMED_TWICE, region);
		json_put(done, region, json_new_bool(true));
		if (create != NULL)
			group = create_replica(table, group, region);
		else
			delete_replica(table, group, region);
	}
	group_store(change->definition, group);
	task_wake_at_commit(&region_task);
}

static void
describe(Json *description, const Table *table, const TableEstimate *estimate)
{
	group_describe(description, table);
}

const TableOption replica_option = {
	.update_fields = update_fields,
	.prepare = prepare,
	.edit = edit,
	.describe = describe,
	.described_as = REPLICAS,
};
