/*
 * The settings that all replicas of a table share.
 *
 * A group's value is an object, whose members are its parts.  The replica's
 * state has, for each group, the local value as last Seen, and each part as
 * Agreed: a Value with its Stamp and Author.  A part that was removed stays
 * there without a Value, so that an old report cannot bring it back.
 *
 * A group that only a later version of dynamo knows is ignored, which loses
 * nothing, since every report repeats it.  A known group is not applied if a
 * later version has added to it.
 */
#include "postgres.h"

#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "core/table/index_definition.h"
#include "features/region/clock.h"
#include "features/region/sync.h"
#include "features/region/sync_layout.h"
#include "features/region/sync_shapes.h"

static const ReplicatedSetting layout_group = {
	.name = "Layout",
	.read = sync_layout_read,
	.prepare = sync_layout_lock,
	.apply = sync_layout_apply,
};

/* Returns the layout, and then the table options' replicated settings. */
static List *
all_groups(void)
{
	List *groups = list_make1((void *) &layout_group);

	for (const TableOption *const *option = table_options(); *option; option++)
	{
		if ((*option)->replicated != NULL)
			groups = lappend(groups, (void *) (*option)->replicated);
	}
	return groups;
}

static void
check_value(const ReplicatedSetting *group, const Json *value)
{
	if (group == &layout_group)
		sync_check_layout(value);
	else
		sync_check_shape(group->shape, value);
}

static Json *
state_of(const Replica *replica, const ReplicatedSetting *group)
{
	return json_ensure(replica->settings, group->name, JSON_OBJECT);
}

static Json *
agreed_parts(const Replica *replica, const ReplicatedSetting *group)
{
	return json_ensure(state_of(replica, group), "Agreed", JSON_OBJECT);
}

static Json *
wanted_value(const ReplicatedSetting *group, const Json *agreed)
{
	Json *wanted = json_new(JSON_OBJECT);

	for (int i = 0; i < agreed->count; i++)
	{
		const Json *value = json_get(agreed->members[i].value, "Value");

		if (value != NULL)
			json_put_str(wanted, agreed->members[i].name, json_copy(value));
	}
	if (group == &layout_group)
		sync_layout_reconcile(wanted);
	return wanted;
}

/*
 * Records the local value as Seen, and returns it.  The value is a copy, since
 * the definition may leave the cache.
 */
static Json *
mark_seen(Replica *replica, const ReplicatedSetting *group)
{
	Json *local = json_copy(group->read(replica->table->definition));

	json_set(state_of(replica, group), "Seen", local);
	return local;
}

/* value is NULL if the part has been removed. */
static void
stamp_part(Replica *replica, const ReplicatedSetting *group, const char *name,
		   Json *value)
{
	Json *part = json_object_with("Stamp", json_new_integer(clock_tick()));

	json_put(part, "Author", json_new_cstring(replica->group->region));
	json_set(part, "Value", value);
	json_set(agreed_parts(replica, group), name, part);
}

/* Stamps the parts that a user has changed, and returns the local value. */
static Json *
note_changes(Replica *replica, const ReplicatedSetting *group)
{
	const Json *seen = json_ensure(state_of(replica, group), "Seen",
								   JSON_OBJECT);
	Json *local = mark_seen(replica, group);

	for (int i = 0; i < local->count; i++)
	{
		const char *name = str_to_cstring(local->members[i].name);
		const Json *before = json_get(seen, name);

		if (before == NULL || !json_equal(before, local->members[i].value))
			stamp_part(replica, group, name, local->members[i].value);
	}
	for (int i = 0; i < seen->count; i++)
	{
		const char *name = str_to_cstring(seen->members[i].name);

		if (json_get(local, name) == NULL)
			stamp_part(replica, group, name, NULL);
	}
	return local;
}

static bool
is_behind(Replica *replica, const ReplicatedSetting *group)
{
	const Json *local = note_changes(replica, group);

	return !json_equal(local,
					   wanted_value(group, agreed_parts(replica, group)));
}

List *
sync_groups_behind(Replica *replica)
{
	List *groups = all_groups();
	ListCell *cell;

	foreach(cell, groups)
	{
		if (!is_behind(replica, lfirst(cell)))
			groups = foreach_delete_current(groups, cell);
	}
	return groups;
}

static bool
is_newer(const Json *a, const Json *b)
{
	int64 a_stamp = json_get_integer(a, "Stamp", 0);
	int64 b_stamp = json_get_integer(b, "Stamp", 0);

	if (a_stamp != b_stamp)
		return a_stamp > b_stamp;
	return str_compare(json_get(a, "Author")->text,
					   json_get(b, "Author")->text) > 0;
}

void
sync_merge(Replica *replica, const Json *theirs)
{
	ListCell *cell;

	foreach(cell, all_groups())
	{
		const ReplicatedSetting *group = lfirst(cell);
		Json *agreed = agreed_parts(replica, group);
		const Json *news = json_get(theirs, group->name);

		(void) note_changes(replica, group);
		for (int j = 0; news != NULL && j < news->count; j++)
		{
			const char *name = str_to_cstring(news->members[j].name);
			Json *part = news->members[j].value;

			clock_observe(json_get_integer(part, "Stamp", 0));
			if (is_newer(part, json_get(agreed, name)))
				json_set(agreed, name, part);
		}
	}
}

static void
apply_value(const ReplicatedSetting *group, Table *table, const Json *wanted)
{
	Json *definition;

	if (group->apply != NULL)
	{
		group->apply(table, wanted);
		return;
	}
	definition = definition_copy(table);
	group->edit(definition, wanted);
	(void) catalog_row_update(table, definition);
}

void
sync_apply(Replica *replica, const ReplicatedSetting *group)
{
	const Json *wanted = wanted_value(group, agreed_parts(replica, group));

	check_value(group, wanted);
	replica_lock(replica, group->prepare ?
							  group->prepare(replica->table, wanted) :
							  ShareUpdateExclusiveLock);

	/*
	 * A user may have changed the setting before we got the lock.  Then
	 * another lock may be needed, or no change at all.
	 */
	if (!is_behind(replica, group) ||
		!json_equal(wanted, wanted_value(group, agreed_parts(replica, group))))
		return;
	replica_become_owner(replica);
	apply_value(group, replica->table, wanted);
	replica->table = catalog_find_relation(replica->table->relid);
	(void) mark_seen(replica, group);
}

Json *
sync_export(const Replica *replica)
{
	Json *shared =
		json_object_with("Base", sync_layout_base(replica->table->definition));

	ListCell *cell;

	foreach(cell, all_groups())
	{
		const ReplicatedSetting *group = lfirst(cell);

		json_put(shared, group->name, agreed_parts(replica, group));
	}
	return shared;
}

static Json *
exported_value(const Json *theirs, const ReplicatedSetting *group)
{
	Json *wanted = wanted_value(group, json_get(theirs, group->name));

	check_value(group, wanted);
	return wanted;
}

/*
 * A setting that needs more than an edit of the definition is applied later,
 * once the replica has all its items.
 */
Json *
sync_definition(const Json *theirs)
{
	Json *base = json_copy(json_get(theirs, "Base"));
	Json *definition;
	ListCell *cell;

	sync_check_base(base);
	definition = definition_new(base);
	json_set(definition, LOCAL_INDEXES, json_get(base, LOCAL_INDEXES));
	sync_layout_write(definition, exported_value(theirs, &layout_group));
	foreach(cell, all_groups())
	{
		const ReplicatedSetting *group = lfirst(cell);

		if (group->edit != NULL && json_get(theirs, group->name) != NULL)
			group->edit(definition, exported_value(theirs, group));
	}
	return definition;
}

void
sync_start(Replica *replica, const Json *theirs)
{
	ListCell *cell;

	foreach(cell, all_groups())
		(void) mark_seen(replica, lfirst(cell));
	sync_merge(replica, theirs);
}
