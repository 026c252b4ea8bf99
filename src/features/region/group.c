/* The regions that hold a global table. */
#include "postgres.h"

#include "core/request/table_name.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "features/region/group.h"

#define GLOBAL_TABLE "GlobalTable"

static const char *const status_names[] = {
	[MEMBER_CREATING] = "CREATING", [MEMBER_ACTIVE] = "ACTIVE",
	[MEMBER_DELETING] = "DELETING", [MEMBER_FAILED] = "CREATION_FAILED",
	[MEMBER_GONE] = "GONE",
};

static MemberStatus
status_of(const Json *element)
{
	for (int status = 0; status < (int) lengthof(status_names); status++)
	{
		if (json_member_is(element, "ReplicaStatus", status_names[status]))
			return status;
	}
	elog(ERROR, "unknown status of a replica");
}

List *
members_from_json(const Json *json)
{
	List *members = NIL;

	for (int i = 0; json != NULL && i < json->count; i++)
	{
		const Json *element = json->elements[i];
		Member *member = palloc(sizeof(Member));

		*member = (Member){json_get_cstring(element, "RegionName"),
						   json_get_integer(element, "Incarnation", 0),
						   json_get_integer(element, "Step", 0),
						   status_of(element),
						   json_get_cstring(element, "Source"),
						   json_get_cstring(element, "Reason")};
		members = lappend(members, member);
	}
	return members;
}

static Json *
append_member(Json *array, const Member *member, const char *reason_name)
{
	Json *element = json_append(array, json_new(JSON_OBJECT));

	json_put(element, "RegionName", json_new_cstring(member->region));
	json_put(element, "ReplicaStatus",
			 json_new_cstring(status_names[member->status]));
	if (member->reason != NULL)
		json_put(element, reason_name, json_new_cstring(member->reason));
	return element;
}

Json *
members_to_json(const List *members)
{
	Json *json = json_new(JSON_ARRAY);
	const ListCell *cell;

	foreach(cell, members)
	{
		const Member *member = lfirst(cell);
		Json *element = append_member(json, member, "Reason");

		json_put(element, "Incarnation",
				 json_new_integer(member->incarnation));
		json_put(element, "Step", json_new_integer(member->step));
		json_put(element, "Source", json_new_cstring(member->source));
	}
	return json;
}

ReplicaGroup *
group_of(const Table *table)
{
	const Json *global = json_get(table->definition, GLOBAL_TABLE);
	ReplicaGroup *group = palloc(sizeof(ReplicaGroup));

	*group = (ReplicaGroup){json_get_cstring(global, "Id"),
							json_get_cstring(global, "Region"),
							json_get_integer(global, "LocalId", 0),
							members_from_json(
								json_get(table->definition, REPLICAS)),
							json_get_bool(global, "Draining", false)};
	return group;
}

ReplicaGroup *
group_found(const char *id, const char *region)
{
	ReplicaGroup *group = palloc(sizeof(ReplicaGroup));
	Member *founder = palloc(sizeof(Member));

	*founder = (Member){region, 1, 1, MEMBER_ACTIVE, region};
	*group = (ReplicaGroup){id, region, catalog_next_index_id(),
							list_make1(founder)};
	return group;
}

static bool
is_shown(const ReplicaGroup *group, const Member *member)
{
	return member->status != MEMBER_GONE &&
		   strcmp(member->region, group->region) != 0;
}

static bool
shows_others(const ReplicaGroup *group)
{
	const ListCell *cell;

	foreach(cell, group->members)
	{
		if (is_shown(group, lfirst(cell)))
			return true;
	}
	return false;
}

void
group_store(Json *definition, const ReplicaGroup *group)
{
	Json *global;

	json_set(definition, REPLICAS, NULL);
	json_set(definition, GLOBAL_TABLE, NULL);
	if (!shows_others(group) && !group->draining)
		return;

	json_put(definition, REPLICAS, members_to_json(group->members));
	global = json_put(definition, GLOBAL_TABLE, json_new(JSON_OBJECT));
	json_put(global, "Id", json_new_cstring(group->id));
	json_put(global, "Region", json_new_cstring(group->region));
	json_put(global, "LocalId", json_new_integer(group->local_id));
	if (group->draining)
		json_put(global, "Draining", json_new_bool(true));
}

void
group_describe(Json *description, const Table *table)
{
	const ReplicaGroup *group;
	const ListCell *cell;

	if (!table->replicated)
		return;
	group = group_of(table);
	if (!shows_others(group))
		return;
	json_put(description, "GlobalTableVersion",
			 json_new_cstring("2019.11.21"));
	foreach(cell, group->members)
	{
		const Member *member = lfirst(cell);

		if (is_shown(group, member))
			json_put(append_member(json_ensure(description, REPLICAS,
											   JSON_ARRAY),
								   member, "ReplicaStatusDescription"),
					 "ReplicaArn",
					 json_new_cstring(
						 table_arn_in(member->region, table->name)));
	}
}

List *
group_others(const ReplicaGroup *group)
{
	List *others = NIL;
	const ListCell *cell;

	foreach(cell, group->members)
	{
		if (member_is_live(lfirst(cell)) && is_shown(group, lfirst(cell)))
			others = lappend(others, lfirst(cell));
	}
	return others;
}

Member *
member_find(const List *members, const char *region)
{
	const ListCell *cell;

	foreach(cell, members)
	{
		if (strcmp(((Member *) lfirst(cell))->region, region) == 0)
			return lfirst(cell);
	}
	return NULL;
}

/*
 * A deletion skips a step, so that it outranks a concurrent change to ACTIVE
 * at the end of the first resync.
 */
void
member_move(Member *member, MemberStatus status, const char *reason)
{
	member->step += status == MEMBER_DELETING ? 2 : 1;
	member->status = status;
	member->reason = reason;
}

static bool
is_newer(const Member *a, const Member *b)
{
	if (a->incarnation != b->incarnation)
		return a->incarnation > b->incarnation;
	if (!member_is_live(a) || !member_is_live(b) || a->step == b->step)
		return a->status > b->status;
	return a->step > b->step;
}

bool
group_merge(ReplicaGroup *group, const List *news)
{
	bool changed = false;
	const ListCell *cell;

	foreach(cell, news)
	{
		const Member *theirs = lfirst(cell);
		Member *ours = member_find(group->members, theirs->region);

		if (ours != NULL && !is_newer(theirs, ours))
			continue;
		if (ours == NULL)
		{
			ours = palloc(sizeof(Member));
			group->members = lappend(group->members, ours);
		}
		*ours = *theirs;
		changed = true;
	}
	return changed;
}

static bool
live_ones_are_in(const List *members, const List *others)
{
	const ListCell *cell;

	foreach(cell, members)
	{
		const Member *member = lfirst(cell);
		const Member *other = member_find(others, member->region);

		if (member_is_live(member) &&
			!(member_is_live(other) &&
			  other->incarnation == member->incarnation))
			return false;
	}
	return true;
}

bool
members_agree(const List *a, const List *b)
{
	return live_ones_are_in(a, b) && live_ones_are_in(b, a);
}
