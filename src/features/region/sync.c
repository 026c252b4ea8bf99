/*
 * The settings that all replicas of a table share.
 *
 * A group's value is an object, whose members are its parts.  The replica's
 * state has, for each group, the local value as last Seen, and each part as
 * Agreed: a Value with its Stamp and Author.  A part that was removed stays
 * there without a Value, so that old news cannot bring it back.
 *
 * A later version's group is passed over; every report has it again.  What a
 * later version adds to one of these groups keeps that from being applied.
 */
#include "postgres.h"

#include "api/table/encryption.h"
#include "core/table/catalog.h"
#include "core/table/definition.h"
#include "features/region/clock.h"
#include "features/region/sync.h"
#include "features/region/sync_layout.h"
#include "features/region/sync_shapes.h"
#include "features/stream/option.h"
#include "features/ttl/expiry.h"

#define STREAM "StreamSpecification"

typedef struct SettingGroup
{
	const char *name;
	Json *(*read)(const Json *definition);
	void (*check)(const Json *wanted);

	/* Runs first, and returns the lock that apply needs. */
	LOCKMODE (*prepare)(const Table *table, const Json *wanted);
	void (*apply)(Table *table, const Json *wanted);

	/* For a group of several parts, which different regions may have set. */
	void (*reconcile)(Json *wanted);
} SettingGroup;

enum
{
	GROUP_LAYOUT,
	GROUP_ENCRYPTION,
	GROUP_EXPIRY,
	GROUP_STREAM
};

/* The key is each region's own. */
static Json *
read_encryption(const Json *definition)
{
	return json_object_with("SSESpecification",
							json_object_with("Enabled",
											 json_new_bool(encryption_is_on(
												 definition))));
}

static void
apply_encryption(Table *table, const Json *wanted)
{
	Json *definition = definition_copy(table);

	encryption_edit(definition, wanted);
	(void) catalog_row_update(table, definition);
}

static Json *
read_expiry(const Json *definition)
{
	Json *specification = json_get(definition, TIME_TO_LIVE);

	return json_get_bool(specification, "Enabled", false) ?
			   json_object_with(TIME_TO_LIVE, specification) :
			   json_new(JSON_OBJECT);
}

/* Another attribute takes two steps, as it does for users. */
static void
apply_expiry(Table *table, const Json *wanted)
{
	const Json *present = json_get(table->definition, TIME_TO_LIVE);

	if (present == NULL)
		expiry_change(table, json_get(wanted, TIME_TO_LIVE));
	else if (expiry_status(table) != EXPIRY_DISABLING)
	{
		Json *disable = json_copy(present);

		json_set(disable, "Enabled", json_new_bool(false));
		expiry_change(table, disable);
	}
}

static Json *
read_stream(const Json *definition)
{
	Json *stream = json_new(JSON_OBJECT);

	json_set(stream, STREAM, json_get(definition, STREAM));
	return stream;
}

static LOCKMODE
prepare_stream(const Table *table, const Json *wanted)
{
	stream_specification_prepare(wanted);
	return AccessExclusiveLock;
}

/* So does another view type. */
static void
apply_stream(Table *table, const Json *wanted)
{
	Json *disable = json_object_with(STREAM,
									 json_object_with("StreamEnabled",
													  json_new_bool(false)));

	(void) stream_specification_apply(table,
									  table->streamed ? disable : wanted,
									  false);
}

static const SettingGroup groups[SETTING_GROUPS] = {
	[GROUP_LAYOUT] = {"Layout", sync_layout_read, sync_check_layout,
					  sync_layout_lock, sync_layout_apply,
					  sync_layout_reconcile},
	[GROUP_ENCRYPTION] = {"Encryption", read_encryption, sync_check_encryption,
						  NULL, apply_encryption},
	[GROUP_EXPIRY] = {"Expiry", read_expiry, sync_check_expiry, NULL,
					  apply_expiry},
	[GROUP_STREAM] = {"Stream", read_stream, sync_check_stream, prepare_stream,
					  apply_stream},
};

static Json *
state_of(const Replica *replica, const SettingGroup *group)
{
	return json_ensure(replica->settings, group->name, JSON_OBJECT);
}

static Json *
agreed_parts(const Replica *replica, const SettingGroup *group)
{
	return json_ensure(state_of(replica, group), "Agreed", JSON_OBJECT);
}

static Json *
wanted_value(const SettingGroup *group, const Json *agreed)
{
	Json *wanted = json_new(JSON_OBJECT);

	for (int i = 0; i < agreed->count; i++)
	{
		const Json *value = json_get(agreed->members[i].value, "Value");

		if (value != NULL)
			json_put_str(wanted, agreed->members[i].name, json_copy(value));
	}
	if (group->reconcile != NULL)
		group->reconcile(wanted);
	return wanted;
}

/* Returns the local value: a copy, since the definition may leave the cache.
 */
static Json *
mark_seen(Replica *replica, const SettingGroup *group)
{
	Json *local = json_copy(group->read(replica->table->definition));

	json_set(state_of(replica, group), "Seen", local);
	return local;
}

/* value is NULL if the part has been removed. */
static void
stamp_part(Replica *replica, const SettingGroup *group, const char *name,
		   Json *value)
{
	Json *part = json_object_with("Stamp", json_new_integer(clock_tick()));

	json_put(part, "Author", json_new_cstring(replica->group->region));
	json_set(part, "Value", value);
	json_set(agreed_parts(replica, group), name, part);
}

/* Stamps the parts that a user has changed, and returns the local value. */
static Json *
note_changes(Replica *replica, const SettingGroup *group)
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
is_behind(Replica *replica, const SettingGroup *group)
{
	const Json *local = note_changes(replica, group);

	return !json_equal(local,
					   wanted_value(group, agreed_parts(replica, group)));
}

int
sync_groups_behind(Replica *replica)
{
	int behind = 0;

	for (int i = 0; i < SETTING_GROUPS; i++)
		behind |= is_behind(replica, &groups[i]) << i;
	return behind;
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
	for (int i = 0; i < SETTING_GROUPS; i++)
	{
		Json *agreed = agreed_parts(replica, &groups[i]);
		const Json *news = json_get(theirs, groups[i].name);

		(void) note_changes(replica, &groups[i]);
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

void
sync_apply(Replica *replica, int group_number)
{
	const SettingGroup *group = &groups[group_number];
	const Json *wanted = wanted_value(group, agreed_parts(replica, group));

	group->check(wanted);
	replica_lock(replica, group->prepare ?
							  group->prepare(replica->table, wanted) :
							  ShareUpdateExclusiveLock);

	/* A user's change meanwhile may call for another lock, or for nothing. */
	if (!is_behind(replica, group) ||
		!json_equal(wanted, wanted_value(group, agreed_parts(replica, group))))
		return;
	replica_become_owner(replica);
	group->apply(replica->table, wanted);
	replica->table = catalog_find_relation(replica->table->relid);
	(void) mark_seen(replica, group);
}

Json *
sync_export(const Replica *replica)
{
	Json *shared =
		json_object_with("Base", sync_layout_base(replica->table->definition));

	for (int i = 0; i < SETTING_GROUPS; i++)
		json_put(shared, groups[i].name, agreed_parts(replica, &groups[i]));
	return shared;
}

static Json *
exported_value(const Json *theirs, const SettingGroup *group)
{
	Json *wanted = wanted_value(group, json_get(theirs, group->name));

	group->check(wanted);
	return wanted;
}

/* Time to live and the stream wait until the replica is full. */
Json *
sync_definition(const Json *theirs)
{
	Json *definition = json_copy(json_get(theirs, "Base"));

	sync_check_base(definition);
	sync_layout_write(definition,
					  exported_value(theirs, &groups[GROUP_LAYOUT]));
	json_put(definition, "TableId", definition_new_id());
	json_put(definition, "CreationDateTime", definition_now());
	encryption_edit(definition,
					exported_value(theirs, &groups[GROUP_ENCRYPTION]));
	definition_identify_indexes(definition);
	return definition;
}

void
sync_start(Replica *replica, const Json *theirs)
{
	for (int i = 0; i < SETTING_GROUPS; i++)
		(void) mark_seen(replica, &groups[i]);
	sync_merge(replica, theirs);
}
